"""Running one INSERT, UPDATE, DELETE, TRUNCATE or MERGE."""

import pyarrow as pa

from wattdb_common.errors import ConstraintError, InvalidError
from wattdb_master.writes import inserts, merges, selections, upserts
from wattdb_master.writes.apply import Observer, apply_changes
from wattdb_master.writes.clauses import Change, Delete, Insert, Merge, Update
from wattdb_master.writes.context import Context, first_value


def run_change(context: Context, sql: str, change: Change, observe: Observer | None) -> int:
    table, updated = change.table, None
    match change:
        case Insert(on_conflict=None):
            rows = inserts.constant_rows(context, change)
            rows = rows or context.rows(inserts.select_offered(context, change))
            return apply_changes(context, table, rows, observe=observe)
        case Insert():
            assignments = upserts.conflict_assignments(
                change, inserts.given_columns(context, change)
            )
            offered = inserts.select_offered(context, change)
            _bind(context, sql, f"{offered} WHERE ({_expressions(change)})")
            query = upserts.select_upsert(change, offered, assignments)
        case Delete(condition="", others="", returning="", ctes=""):
            count: int = first_value(context.rows(f"SELECT count(*) FROM {table.quoted}"))
            context.transaction.truncate(table)
            return count
        case Delete():
            _bind(context, sql, query := selections.select_delete(change))
        case Update():
            _bind(context, sql, query := selections.select_update(change))
            updated = selections.touches(table, (name for name, _ in change.assignments))
        case Merge():
            _bind(context, sql, query := merges.select_merge(context, change))
    try:
        return apply_changes(context, table, context.rows(query), updated=updated, observe=observe)
    except InvalidError as error:
        _, is_merge_error, rest = str(error).partition(merges.MERGE_ERROR)
        if is_merge_error:
            raise ConstraintError(f"Constraint Error: {merges.MERGE_ERROR}{rest}") from None
        raise


def run_many(
    context: Context, change: Change, parameters: pa.RecordBatch, observe: Observer | None
) -> int | None:
    """Run a statement for all its parameters at once, or return None if its form forbids that."""
    if not isinstance(change, Insert) or change.on_conflict:
        return None
    rows = inserts.parameter_rows(context, change, parameters)
    return None if rows is None else apply_changes(context, change.table, rows, observe=observe)


def _expressions(insert: Insert) -> str:
    assert insert.on_conflict
    values = [value for _, value in insert.on_conflict.assignments or ()]
    return ", ".join([*values, insert.on_conflict.condition or "true"])


def _bind(context: Context, sql: str, covering_query: str) -> None:
    """Refuse what DuckDB would, such as a window in SET, which a query could well compute.

    The query has every expression of the statement but RETURNING's.
    """
    context.check(covering_query)
    mirror, settings = context.queries.mirror, context.statement.settings
    with mirror.bound(sql, context.definitions, settings) as cursor:
        cursor.execute(f"EXPLAIN {sql}")
