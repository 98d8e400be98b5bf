"""Lift the constants out of an exported plan, so that queries of one form share a template.

a = CAST(5 AS INTEGER)  ->  a = CAST('<mark>0' AS INTEGER), with ['5']
"""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

# No user can know it, so no user's text passes for one.
_MARK = f"constant {secrets.token_hex(8)} "
_MARKED = re.compile(f"'{_MARK}(\\d+)'")
_TEXT = "'[^']*(?:''[^']*)*'"
# Names and other strings are matched only to be passed over. Limits and ranges shape a plan.
_CONSTANT = re.compile(
    rf"""(?<!LIMIT )(?<!OFFSET )(?<!range"\()CAST\(({_TEXT}|-?\d[\d.]*)(?= AS )|{_TEXT}|"[^"]*\""""
)


@dataclass(frozen=True)
class Constants:
    literals: Sequence[str] = ()

    @staticmethod
    def place_of(text: str) -> int | None:
        """Which of them the text of a literal in the template stands for, if any."""
        return int(text.removeprefix(_MARK)) if text.startswith(_MARK) else None

    def value(self, text: str) -> str:
        if (place := self.place_of(text)) is None:
            return text
        literal = self.literals[place]
        return literal[1:-1].replace("''", "'") if literal[0] == "'" else literal

    def fill(self, sql: str) -> str:
        return _MARKED.sub(lambda mark: self.literals[int(mark[1])], sql)


def lift_constants(exported: str) -> tuple[str, Constants]:
    literals: list[str] = []

    def lift(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        literals.append(match[1])
        return f"CAST('{_MARK}{len(literals) - 1}'"

    return _CONSTANT.sub(lift, exported), Constants(literals)
