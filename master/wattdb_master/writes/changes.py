"""Running one INSERT, UPDATE, DELETE, TRUNCATE or MERGE."""

from duckdb import _seam

from wattdb_common.engine.duck import duck_errors
from wattdb_common.errors import ConstraintError, InvalidError
from wattdb_master.catalog.snapshot import Definitions
from wattdb_master.execution.queries import Queries
from wattdb_master.settings import Settings
from wattdb_master.writes import inserts, merges, selections, upserts
from wattdb_master.writes.apply import Observer, apply_changes
from wattdb_master.writes.clauses import Change, Delete, Insert, Merge, Update, read_change
from wattdb_master.writes.context import Context
from wattdb_master.writes.phrases import Phrase


def run_change(context: Context, statement: Phrase, observe: Observer | None) -> int:
    change = read_change(statement, context.table)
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
    bind(context.queries, str(statement), change, context.definitions, context.statement.settings)
    rows = context.rows(_select_changes(context, change))
    try:
        return apply_changes(context, table, rows, updated=updated, observe=observe)
    except InvalidError as error:
        _, is_merge_error, rest = str(error).partition(merges.MERGE_ERROR)
        if is_merge_error:
            raise ConstraintError(f"Constraint Error: {merges.MERGE_ERROR}{rest}") from None
        raise


def bind(
    queries: Queries, sql: str, change: Change, definitions: Definitions, settings: Settings
) -> _seam.Signature | None:
    """Refuse what DuckDB would, such as a window in SET, which a query could well compute."""
    with duck_errors():
        if queries.binder.check(change.covering_query, definitions, settings).system_tables:
            # DuckDB would not find the tables of `sys` by their own names.
            return None
    with queries.mirror.bound(sql, definitions, settings) as cursor:
        return _seam.bind(cursor, sql)


def _select_changes(context: Context, change: Change) -> str:
    match change:
        case Insert():
            given = inserts.given_columns(context, change)
            offered = inserts.select_offered(context, change)
            return upserts.select_upsert(
                change, offered, upserts.conflict_assignments(change, given)
            )
        case Merge():
            return merges.select_merge(context, change)
        case Update():
            return selections.select_update(change)
    assert isinstance(change, Delete)
    return selections.select_delete(change)
