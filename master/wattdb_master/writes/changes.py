"""Running one INSERT, UPDATE, DELETE, TRUNCATE or MERGE."""

from wattdb_common.errors import ConstraintError, InvalidError
from wattdb_master.writes import inserts, merges, selections, upserts
from wattdb_master.writes.apply import Observer, apply_changes
from wattdb_master.writes.clauses import Change, Delete, Insert, Merge, Update
from wattdb_master.writes.context import Context


def run_change(context: Context, sql: str, change: Change, observe: Observer | None) -> int:
    table, updated = change.table, None
    match change:
        case Insert(on_conflict=None):
            rows = inserts.constant_rows(context, change)
            rows = rows or context.rows(inserts.select_offered(context, change))
            return apply_changes(context, table, rows, observe=observe)
        case Delete(condition="", others="", returning="", ctes=""):
            count: int = context.asker.value(f"SELECT count(*) FROM {table.quoted}")
            context.transaction.truncate(table)
            return count
        case Update():
            updated = selections.touches(table, (name for name, _ in change.assignments))
    rows = context.rows(select_changes(context, sql, change))
    try:
        return apply_changes(context, table, rows, updated=updated, observe=observe)
    except InvalidError as error:
        _, is_merge_error, rest = str(error).partition(merges.MERGE_ERROR)
        if is_merge_error:
            raise ConstraintError(f"Constraint Error: {merges.MERGE_ERROR}{rest}") from None
        raise


def select_changes(context: Context, sql: str, change: Change) -> str:
    """The query for a statement that reads its own table, once DuckDB has accepted it."""
    if isinstance(change, Insert):
        assert change.on_conflict
        offered = inserts.select_offered(context, change)
        _bind(context, sql, f"{offered} WHERE ({upserts.expressions_of(change.on_conflict)})")
        assignments = upserts.conflict_assignments(change, inserts.given_columns(context, change))
        return upserts.select_upsert(change, offered, assignments)
    if isinstance(change, Merge):
        query = merges.select_merge(context, change)
    elif isinstance(change, Update):
        query = selections.select_update(change)
    else:
        assert isinstance(change, Delete)
        query = selections.select_delete(change)
    _bind(context, sql, query)
    return query


def _bind(context: Context, sql: str, covering_query: str) -> None:
    """Refuse what DuckDB would, such as a window in SET, which a query could well compute.

    The query has every expression of the statement but RETURNING's.
    """
    queries, settings = context.queries, context.statement.settings
    if queries.binder.check(covering_query, context.definitions, settings).system_tables:
        # DuckDB would not find the tables of `sys` by their own names.
        return
    with queries.mirror.bound(sql, context.definitions, settings) as cursor:
        cursor.execute(f"EXPLAIN {sql}")
