"""Running a statement for many rows of parameters at once, where that means the same as in turn.

The parameters become a table that only this transaction ever sees, and the statement joins it.
"""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import pairwise

import pyarrow as pa

from wattdb_common.engine.scans import register_rows
from wattdb_common.errors import InvalidError
from wattdb_common.quoting import quote_name
from wattdb_master.catalog.definitions import DEFAULT_SCHEMA, Column, Layout, Table, fold
from wattdb_master.planner.parameters import values_of, with_literals
from wattdb_master.writes import inserts, selections, upserts
from wattdb_master.writes.apply import Observer, RepeatedRowError, apply_changes
from wattdb_master.writes.changes import bind
from wattdb_master.writes.clauses import Delete, Insert, Update, read_change
from wattdb_master.writes.context import Context
from wattdb_master.writes.parameters import ParameterColumns
from wattdb_master.writes.phrases import Phrase, unquoted
from wattdb_master.writes.workbench import computed

_JOINED_ROWS_MIN = 4


def run_many(
    context: Context, statement: Phrase, parameters: pa.RecordBatch, observe: Observer | None
) -> int | None:
    """None, with nothing changed, if one run might depend on another."""
    change = read_change(statement, context.table)
    if isinstance(change, Insert) and not change.on_conflict:
        rows = inserts.parameter_rows(context, change, parameters)
        return None if rows is None else apply_changes(context, change.table, rows, observe=observe)
    if change.ctes or change.returning or parameters.num_rows < _JOINED_ROWS_MIN:
        return None
    # What DuckDB refuses in one run, it must not be asked in a join.
    first = with_literals(str(statement), values_of(parameters))
    bind(
        context.queries,
        first,
        read_change(Phrase.of(first), context.table),
        context.definitions,
        context.statement.settings,
    )
    # A parameter of text may take any type, where a column of text is refused.
    with suppress(InvalidError, RepeatedRowError), context.transaction.savepoint():
        if isinstance(change, Insert):
            return _upsert(context, change, parameters)
        if isinstance(change, Update | Delete) and not change.others:
            return _update_or_delete(context, change, parameters)
    return None


def _upsert(context: Context, insert: Insert, parameters: pa.RecordBatch) -> int | None:
    """In rounds: the first row for each key, then the second, and so on."""
    table, on_conflict = insert.table, insert.on_conflict
    if on_conflict is None:
        return None
    clause = Phrase.of(", ".join(on_conflict.expressions))
    keys = upserts.conflict_keys(table, on_conflict)
    moved = selections.touches(table, (name for name, _ in on_conflict.assignments or ()))
    if clause.has_parameters or clause.has_subquery or moved & {c.id for k in keys for c in k}:
        return None
    if (rows := inserts.parameter_rows(context, insert, parameters)) is None:
        return None
    offered = pa.Table.from_batches(rows)
    register_rows(context.cursor, "offered", offered.schema, offered)
    turns = ", ".join(
        f"row_number() OVER (PARTITION BY {upserts.identity(key)} ORDER BY position)"
        for key in keys
    )
    round_ = Column(table.next_column_id, "round", "BIGINT")
    numbered = computed(
        context.cursor,
        f"SELECT * EXCLUDE (position), greatest({turns}) AS {round_.stored_name} "
        "FROM (SELECT *, row_number() OVER () AS position FROM offered)",
    )
    rounds = len(pa.Table.from_batches(numbered)[round_.stored_name].unique())
    if rounds > 1 and len(table.unique_keys) > 1:
        return None

    assignments = upserts.conflict_assignments(insert, inserts.given_columns(context, insert))
    columns = [Column(c.id, c.stored_name, c.type) for c in table.columns]
    with _staged(context, [*columns, round_], numbered) as staged:
        count = 0
        for number in range(1, 2 if assignments is None else rounds + 1):
            select = f"SELECT * EXCLUDE (round) FROM {staged} WHERE round = {number}"
            query = upserts.select_upsert(insert, select, assignments)
            count += apply_changes(context, table, context.rows(query))
        return count


def _update_or_delete(
    context: Context, change: Update | Delete, parameters: pa.RecordBatch
) -> int | None:
    table, named = change.table, ParameterColumns(parameters)
    assignments = change.assignments if isinstance(change, Update) else []
    updated = selections.touches(table, (name for name, _ in assignments))
    condition = Phrase.of(change.condition)
    # `t.a` reads one column, but `t` alone and COLUMNS may read any.
    pairs = pairwise([*condition.texts, ""])
    tested = {fold(unquoted(text)) for text, following in pairs if following != "."}
    if (
        not condition.has_parameters
        or condition.has_subquery
        or any(Phrase.of(value).has_subquery for _, value in assignments)
        or not tested.isdisjoint({"columns", fold(unquoted(change.alias))})
        or updated & selections.touches(table, tested)
        or any(updated & set(key.columns) for key in table.unique_keys)
    ):
        return None
    assignments = [(name, named.within(Phrase.of(value))) for name, value in assignments]
    change = replace(change, condition=named.within(condition))
    if isinstance(change, Update):
        change = replace(change, assignments=assignments)
    if not named.all_used:
        return None

    context.cursor.register("given", named.rows)
    types = map(str, context.cursor.sql("FROM given").types)
    columns = [Column(at, *pair) for at, pair in enumerate(zip(named.names, types, strict=True))]
    stored = ", ".join(f"{quote_name(c.name)} AS {c.stored_name}" for c in columns)
    with _staged(
        context, columns, computed(context.cursor, f"SELECT {stored} FROM given")
    ) as staged:
        change = replace(change, others=staged)
        if isinstance(change, Delete):
            query = selections.select_delete(change, distinct=True)
        else:
            query = selections.select_update(change, distinct=False)
        return apply_changes(context, table, context.rows(query), updated=updated)


@contextmanager
def _staged(
    context: Context, columns: Sequence[Column], rows: Iterable[pa.RecordBatch]
) -> Iterator[str]:
    definitions, table_id = context.definitions, uuid.uuid4().hex
    name = f"parameters_{table_id}"
    declared = ", ".join(f"{quote_name(column.name)} {column.type}" for column in columns)
    sql = f"CREATE TABLE {name}({declared});"
    table = Table(DEFAULT_SCHEMA, name, sql, table_id, tuple(columns), 0, Layout("replicated"))
    context.redefine(None, table)
    context.transaction.append(table, iter(rows), context.statement)
    yield table.quoted
    context.transaction.define(definitions)
