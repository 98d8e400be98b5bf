"""A file as a DuckDB relation, with columns c0, c1, ... and a way to name its lines."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto

import duckdb

from wattdb.loading.sources import Source
from wattdb_common.errors import InvalidError
from wattdb_common.quoting import quote_text

Notify = Callable[[str], None]


class Content(Enum):
    """What the file says about a column's type."""

    ANY_TEXT = auto()
    STRING = auto()
    """JSON strings, which may be dates but are not numbers."""
    TYPED = auto()


@dataclass(frozen=True)
class Column:
    name: str | None
    """None where the header has a gap, or there is no header."""
    content: Content
    type: str = "VARCHAR"


class DataFile:
    """`rows` is SQL for the rows. Text is left as text, for `columns.py` to interpret."""

    columns: list[Column]
    rows: str
    writes_decimal_points = True
    """Whether 1.234 can be taken for a fraction when nothing says otherwise."""
    remarks: Mapping[str, str] = {}
    """Aggregates over the rows for the first pass through them, to be given to `remark`."""

    def __init__(self, source: Source, engine: duckdb.DuckDBPyConnection) -> None:
        self.name = source.name
        self.source = source
        self._engine = engine

    def place(self, index: int, value: str) -> str | None:
        """The file and the position in it where a column first has this value."""
        found = self._engine.execute(
            f"""SELECT n FROM (SELECT row_number() OVER () AS n, c{index} FROM {self.rows})
            WHERE c{index}::VARCHAR = {quote_text(value)} LIMIT 1"""
        ).fetchall()
        return f"{self.name}, record {found[0][0]}" if found else None

    def mend(self, error: duckdb.Error) -> None:
        """After a failed read, make `rows` readable, or else raise the cause."""
        raise self.explain(error) from None

    def explain(self, error: Exception) -> InvalidError:
        cause = re.sub(r"^[A-Za-z ]+ Error: ", "", str(error)).splitlines()[0].strip()
        cause = re.sub(r""" (in|of|from) file (["']).*?\2,?""", "", cause)
        return InvalidError(f"cannot read {self.name}: {cause}")

    def remark(self, found: Mapping[str, str | None], notify: Notify) -> None:
        pass

    def _numbered(self, reader: str) -> str:
        return f"{reader} AS file({', '.join(f'c{i}' for i in range(len(self.columns)))})"


def excerpt(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")
