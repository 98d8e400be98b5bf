"""Running one INSERT, UPDATE, DELETE, TRUNCATE or MERGE."""

from contextlib import suppress

from duckdb import _seam

from wattdb_common.engine.duck import duck_errors
from wattdb_common.errors import ConstraintError, InvalidError
from wattdb_master.catalog.snapshot import Definitions
from wattdb_master.execution.queries import Queries
from wattdb_master.settings import Settings
from wattdb_master.writes import inserts, merges, selections, upserts
from wattdb_master.writes.apply import Observer, RepeatedRowError, apply_changes
from wattdb_master.writes.clauses import ChangeStatement, Delete, Insert, Merge, Update, read_change
from wattdb_master.writes.context import Context
from wattdb_master.writes.phrases import Phrase


def run_change(context: Context, statement: Phrase, observe: Observer | None) -> int:
    change = read_change(statement, context.table)
    table = change.table
    match change:
        case Insert(on_conflict=None):
            rows = inserts.constant_rows(context, change)
            rows = rows or context.rows(inserts.select_offered(context, change))
            return apply_changes(context, table, rows, observe=observe)
        case Delete(condition="", others="", returning="", ctes=""):
            count: int = context.asker.value(f"SELECT count(*) FROM {table.quoted}")
            context.transaction.truncate(table)
            return count
    if not _is_bound_as_its_query(change):
        settings = context.statement.settings
        bind(context.queries, str(statement), change, context.definitions, settings)
    if observe is None:
        # Few joins match a row twice, and ruling that out can cost more than all the rest.
        with suppress(RepeatedRowError), context.transaction.savepoint():
            return _apply(context, change, None, distinct=False)
    return _apply(context, change, observe, distinct=True)


def _apply(
    context: Context, change: ChangeStatement, observe: Observer | None, *, distinct: bool
) -> int:
    updated = None
    match change:
        case Insert():
            assignments = upserts.conflict_assignments(
                change, inserts.given_columns(context, change)
            )
            query = upserts.select_upsert(
                change, inserts.select_offered(context, change), assignments
            )
        case Merge():
            query = merges.select_merge(context, change, distinct=distinct)
        case Update():
            query = selections.select_update(change, distinct=distinct)
            updated = selections.touches(change.table, (name for name, _ in change.assignments))
        case Delete():
            query = selections.select_delete(change, distinct=distinct)
    try:
        rows = context.rows(query)
        return apply_changes(context, change.table, rows, updated=updated, observe=observe)
    except InvalidError as error:
        _, is_merge_error, rest = str(error).partition(merges.MERGE_ERROR)
        if is_merge_error:
            raise ConstraintError(f"Constraint Error: {merges.MERGE_ERROR}{rest}") from None
        raise


def _is_bound_as_its_query(change: ChangeStatement) -> bool:
    """A condition allows the same in both. So does a new value that calls no function."""
    if isinstance(change, Update):
        return not any("(" in value for _, value in change.assignments)
    return isinstance(change, Delete)


def bind(
    queries: Queries,
    sql: str,
    change: ChangeStatement,
    definitions: Definitions,
    settings: Settings,
) -> _seam.Signature | None:
    """Refuse what DuckDB would, such as a window in SET, which a query could well compute."""
    with duck_errors():
        if queries.binder.check(change.covering_query, definitions, settings).system_tables:
            # DuckDB would not find the tables of `sys` by their own names.
            return None
    with queries.mirror.bound(sql, definitions, settings) as cursor:
        return _seam.bind(cursor, sql)
