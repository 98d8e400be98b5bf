"""A statement's form is its text less its literals. What holds for a form is found out once."""

import re
from collections.abc import Hashable
from dataclasses import dataclass

from wattdb_common.quoting import quote_text
from wattdb_master.cache import Cache
from wattdb_master.catalog.definitions import fold
from wattdb_master.catalog.snapshot import Definitions
from wattdb_master.planner.look_ups import Keys
from wattdb_master.planner.references import References
from wattdb_master.settings import Settings

_FORMS_BYTES_MAX = 8_000_000
# With none of these in it, and only ASCII, a plain pattern reads a statement as DuckDB does.
_HARD_TO_READ = re.compile(r"--|/\*|[$\\\0]|'\s+'|&['\"]")
_LITERAL = re.compile(r"""("[^"]*")|(')[^']*(?:''[^']*)*'|(?<![\w.#])\d+(?:\.\d+)?(?![\w.])""")


def form_of(sql: str) -> str:
    if not _is_easy_to_read(sql):
        return sql
    return _LITERAL.sub(lambda match: match[1] or ("''" if match[2] else "0"), sql)


def literals_of(sql: str) -> dict[int, str]:
    """Those that its form leaves out, by where they start."""
    matches = _LITERAL.finditer(sql) if _is_easy_to_read(sql) else ()
    return {match.start(): match[0] for match in matches if not match[1]}


def _is_easy_to_read(sql: str) -> bool:
    return sql.isascii() and not _HARD_TO_READ.search(sql)


@dataclass(frozen=True)
class KnownForm:
    """Queries of this form pass the allow lists."""

    repeatable: bool
    keys: Keys
    """Empty unless they are look-ups."""


class KnownForms:
    def __init__(self) -> None:
        self._known: Cache[KnownForm] = Cache(_FORMS_BYTES_MAX)

    def get(self, key: Hashable) -> KnownForm | None:
        return self._known.get(key)

    def put(self, key: Hashable, sql: str, references: References, known: KnownForm) -> None:
        # A table may be named by a string, and another string would name another.
        folded = fold(sql)
        if not any(quote_text(fold(name)) in folded for name in references.names):
            self._known.put(key, known, len(sql) + 500 * (1 + len(known.keys)))


def form_key(sql: str, definitions: Definitions, settings: Settings) -> Hashable:
    return form_of(sql), definitions, settings.meaning
