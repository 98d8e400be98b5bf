"""Clients get Arrow's plain types, or an error where a value would change in them."""

import re
from collections.abc import Sequence

import pyarrow as pa
from duckdb import _seam

from wattdb_common.engine.duck import Cursor
from wattdb_common.quoting import quote_name, quote_text

# Field names and ENUM labels are matched too, so that they are passed over.
_WORDS = re.compile(r"""'[^']*'|"[^"]*"|\b(U?HUGEINT|BIT|BIGNUM)\b(?! \w)""")
_PLAIN = {"HUGEINT": "DECIMAL(38,0)", "UHUGEINT": "DECIMAL(38,0)"}
# Each finds, in the text of a value that has the type somewhere in it, what Arrow would lose.
_LOSSES = {
    "INTERVAL": (
        r"(\d{8,}|[3-9]\d{6}|2[6-9]\d{5}|25[7-9]\d{4}|256[2-9]\d{3}):\d\d:\d\d",
        "an interval of over 2.5 million hours",
    ),
    "TIME WITH TIME ZONE": (
        r"\d:\d\d(\.\d+)?[+-](0[1-9]|1\d|00:)",
        "a time with an offset from UTC",
    ),
}


def plain_type(type_name: str) -> str:
    return _WORDS.sub(lambda m: _PLAIN.get(m[1], "VARCHAR") if m[1] else m[0], type_name)


def plain_sql(value: str, type_name: str) -> str:
    """SQL for the value as a client is to get it from `read_plain`."""
    plain = plain_type(type_name)
    result = value if plain == type_name else f"CAST({value} AS {plain})"
    for lossy, (pattern, what) in _LOSSES.items():
        if lossy in type_name:
            message = quote_text(f"Arrow cannot hold {what}: cast the column to VARCHAR")
            lost = f"regexp_matches(CAST({value} AS VARCHAR), {quote_text(pattern)})"
            result = f"CASE WHEN {lost} THEN error({message}) ELSE {result} END"
    return result


def plain_select(source: str, columns: Sequence[tuple[str, str]]) -> str:
    """A query for the named and typed `columns` of the query `source`, by their position."""
    values = ", ".join(
        f"{plain_sql(f'#{at + 1}', type_name)} AS {quote_name(name)}"
        for at, (name, type_name) in enumerate(columns)
    )
    return f"SELECT {values} FROM ({source})"


def plain_schema(cursor: Cursor, columns: Sequence[tuple[str, str]]) -> pa.Schema:
    """`cursor` has the connection's settings, and uses plain types."""
    names = [name for name, _ in columns]
    fields = pa.schema(_seam.arrow_schema(cursor, names, [plain_type(t) for _, t in columns]))
    # DuckDB has made the names unique, which it does not do to a result's.
    return pa.schema(field.with_name(name) for field, name in zip(fields, names, strict=True))
