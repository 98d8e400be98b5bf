"""NOT NULL and CHECK, which each row meets or not by itself as it passes the master."""

import pyarrow as pa

from wattdb_common.engine.scans import register_rows
from wattdb_common.errors import ConstraintError
from wattdb_common.quoting import quote_name
from wattdb_master.catalog.definitions import Column, Table
from wattdb_master.writes.context import Asker, Context


def check_rows(context: Context, table: Table, batch: pa.RecordBatch) -> None:
    for column in table.columns:
        if not column.nullable and _has_null(batch[column.stored_name]):
            raise _null_error(table, column)
    if not table.checks:
        return
    cursor = context.cursor
    register_rows(cursor, "checked rows", batch.schema, batch)
    # DuckDB reads a check as an integer.
    broken = ", ".join(f"bool_or(CAST(({check}) AS INTEGER) = 0)" for check in table.checks)
    rows = named_rows(table, '"checked rows"')
    (found,) = cursor.execute(f"SELECT {broken} FROM ({rows}) {quote_name(table.name)}").fetchall()
    if any(found):
        raise ConstraintError(
            f"Constraint Error: CHECK constraint failed on table {quote_name(table.name)} "
            f"with expression CHECK({table.checks[found.index(True)]})"
        )


def check_stored_not_null(asker: Asker, table: Table, column: Column) -> None:
    query = f"SELECT true FROM {table.quoted} WHERE {quote_name(column.name)} IS NULL LIMIT 1"
    if asker.value(query):
        raise _null_error(table, column)


def named_rows(table: Table, source: str) -> str:
    """A query that gives stored columns the names and collations that users know."""
    named = (f"{c.collated(c.stored_name)} AS {quote_name(c.name)}" for c in table.columns)
    return f"SELECT {', '.join(named)} FROM {source}"


def _has_null(values: pa.Array) -> bool:
    if not pa.types.is_union(values.type):
        return bool(values.null_count)
    # Arrow's unions have no NULL of their own.
    return bool(values.is_null().true_count)


def _null_error(table: Table, column: Column) -> ConstraintError:
    return ConstraintError(
        f"Constraint Error: NOT NULL constraint failed: {table.name}.{column.name}"
    )
