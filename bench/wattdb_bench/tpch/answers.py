"""Checks a system's answer against DuckDB's."""

import math
from functools import lru_cache

import duckdb
import pyarrow as pa

from wattdb_common.errors import WattError
from wattdb_master.planner.syntax import parse

# Sums of floating-point numbers depend on the order of their terms.
_SUMMING_TOLERANCE = 1e-9
# What the specification allows for averages and ratios.
_PEER_TOLERANCE = 0.01


class WrongAnswerError(WattError):
    def __init__(self, system: str, query: str, difference: str) -> None:
        super().__init__(f"{system} answered {query} wrongly: {difference}")


def find_difference(
    sql: str, expected: pa.Table, actual: pa.Table, *, same_types: bool = True
) -> str | None:
    """Say how `actual` differs, if it does. Rows that tie under ORDER BY may come in any order.

    Without `same_types` the system has names, types and rounding of its own, as a peer does.
    """
    if actual.equals(expected):
        return None
    if actual.shape != expected.shape:
        return f"{_shape(actual)}, expected {_shape(expected)}"
    if not same_types:
        actual = actual.rename_columns(expected.column_names).cast(expected.schema, safe=False)
    for got, wanted in zip(actual.schema, expected.schema, strict=True):
        if (got.name, got.type) != (wanted.name, wanted.type):
            return f"a column is {got.name} {got.type}, expected {wanted.name} {wanted.type}"

    tolerance = _SUMMING_TOLERANCE if same_types else _PEER_TOLERANCE
    exact = [(f.name, "ascending") for f in expected.schema if not pa.types.is_floating(f.type)]
    got, wanted = (table.sort_by(exact) if exact else table for table in (actual, expected))
    for name in expected.column_names:
        if difference := _first_difference(wanted[name], got[name], tolerance):
            return f"{name} has {difference}"
    for name in _order_columns(sql):
        if _first_difference(expected[name], actual[name], tolerance):
            return f"the rows are not in order of {name}"
    return None


def _shape(table: pa.Table) -> str:
    return f"{table.num_rows} rows of {table.num_columns} columns"


def _first_difference(
    expected: pa.ChunkedArray, actual: pa.ChunkedArray, tolerance: float
) -> str | None:
    if actual.equals(expected):
        return None
    for wanted, got in zip(expected.to_pylist(), actual.to_pylist(), strict=True):
        floats = isinstance(wanted, float) and isinstance(got, float)
        if got != wanted and not (floats and math.isclose(got, wanted, rel_tol=tolerance)):
            return f"{got!r}, expected {wanted!r}"
    return None


@lru_cache(maxsize=256)
def _order_columns(sql: str) -> tuple[str, ...]:
    with duckdb.connect() as parser:
        modifiers = parse(parser, sql).get("modifiers", ())
    keys = (key["expression"] for each in modifiers for key in each.get("orders", ()))
    return tuple(key["column_names"][-1] for key in keys)
