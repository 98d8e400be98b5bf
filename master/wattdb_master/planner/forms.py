"""Queries that have passed the allow lists. One that differs only in literals need not again."""

import re
from collections.abc import Hashable

from wattdb_common.quoting import quote_text
from wattdb_master.cache import Cache
from wattdb_master.catalog.definitions import fold
from wattdb_master.catalog.snapshot import Definitions
from wattdb_master.planner.references import References
from wattdb_master.settings import Settings

_FORMS_BYTES_MAX = 4_000_000
# With none of these in it, and only ASCII, a plain pattern reads a statement as DuckDB does.
_HARD_TO_READ = re.compile(r"--|/\*|[$\\\0]|'\s+'|&['\"]")
_LITERAL = re.compile(r"""("[^"]*")|(')[^']*(?:''[^']*)*'|(?<![\w.#])\d+(?:\.\d+)?(?![\w.])""")


class KnownForms:
    def __init__(self) -> None:
        self._repeatable: Cache[bool] = Cache(_FORMS_BYTES_MAX)

    def get(self, sql: str, definitions: Definitions, settings: Settings) -> bool | None:
        """Whether queries of this form are repeatable, or None if none has been checked."""
        return self._repeatable.get(_key(sql, definitions, settings))

    def put(
        self,
        sql: str,
        definitions: Definitions,
        settings: Settings,
        references: References,
        repeatable: bool,
    ) -> None:
        # A table may be named by a string, and another string would name another.
        folded = fold(sql)
        if not any(quote_text(fold(name)) in folded for name in references.names):
            self._repeatable.put(_key(sql, definitions, settings), repeatable, len(sql) + 500)


def _key(sql: str, definitions: Definitions, settings: Settings) -> Hashable:
    if not _HARD_TO_READ.search(sql) and sql.isascii():
        sql = _LITERAL.sub(lambda match: match[1] or ("''" if match[2] else "0"), sql)
    return sql, definitions, settings.meaning
