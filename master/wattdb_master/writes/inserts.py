"""The rows that an INSERT or an ingest offers: cast, and with their defaults drawn."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from wattdb_common.engine.batches import empty_batch
from wattdb_common.engine.duck import Cursor
from wattdb_common.errors import InvalidError
from wattdb_common.quoting import quote_name
from wattdb_master.catalog.definitions import Column, Table
from wattdb_master.writes.clauses import Insert, value_of
from wattdb_master.writes.context import Context
from wattdb_master.writes.parameters import ParameterColumns
from wattdb_master.writes.phrases import Phrase
from wattdb_master.writes.selections import as_stored, assigned, columns_named, inserted
from wattdb_master.writes.workbench import computed, empty_copy

_FEW_TOKENS = 100


def given_columns(context: Context, insert: Insert) -> list[Column]:
    """The columns for which the statement has values, in its order."""
    if insert.source is None:
        return []
    if insert.by_name:
        if _values_list(insert.source):
            raise InvalidError("INSERT BY NAME needs a SELECT")
        found = context.columns(_with_ctes(insert, str(insert.source)))
        return columns_named(insert.table, [name for name, _ in found])
    if insert.columns is None:
        return list(insert.table.columns)
    return columns_named(insert.table, insert.columns)


def select_offered(context: Context, insert: Insert) -> str:
    table, given = insert.table, given_columns(context, insert)
    names = [f'"value {number}"' for number in range(len(given))]
    if insert.source is None:
        return f"SELECT {as_stored(table, inserted(table, {}))}"
    if rows := _values_list(insert.source):
        # Each value takes its column's type by itself, not one that it shares with other rows.
        cast_rows = (
            assigned(given, [value_of(item) for item in row.bracketed().split()]).values()
            for row in rows.split()
        )
        source = "VALUES " + ", ".join(f"({', '.join(row)})" for row in cast_rows)
    else:
        source = str(insert.source)
        if (count := len(context.columns(_with_ctes(insert, source)))) != len(given):
            raise InvalidError(f"{count} values were supplied for {len(given)} columns")
    values = as_stored(table, inserted(table, assigned(given, names)))
    return f"{insert.ctes} SELECT {values} FROM ({source}) AS offered({', '.join(names)})"


def constant_rows(context: Context, insert: Insert) -> Iterator[pa.RecordBatch] | None:
    """A VALUES list that reads nothing needs no plan."""
    rows = _constant_values(insert)
    if rows is None:
        return None
    table, cursor = insert.table, context.cursor
    if _calls_any(rows):
        context.check(f"VALUES {rows}")
    if len(rows.texts) <= _FEW_TOKENS:
        columns = {column.stored_name: column.type for column in table.columns}
        return iter(computed(cursor, select_offered(context, insert), columns))
    # DuckDB's own INSERT has a higher fixed cost, but casts many values faster.
    name = empty_copy(cursor, table)
    names = ", ".join(quote_name(column.name) for column in given_columns(context, insert))
    cursor.execute(f"INSERT INTO {name} ({names}) VALUES {rows}")
    values = as_stored(table, [quote_name(column.name) for column in table.columns])
    return iter(computed(cursor, f"SELECT {values} FROM {name}"))


def parameter_rows(
    context: Context, insert: Insert, parameters: pa.RecordBatch
) -> Iterator[pa.RecordBatch] | None:
    """All the rows of `INSERT ... VALUES (?, ?)` at once, if that is the statement's form."""
    rows = _constant_values(insert)
    if rows is None or len(rows.split()) > 1:
        return None
    named = ParameterColumns(parameters)
    values = [value_of(Phrase.of(named.within(item))) for item in rows.copy().bracketed().split()]
    if not named.all_used:
        return None
    new = inserted(insert.table, assigned(given_columns(context, insert), values))
    select = f"SELECT {as_stored(insert.table, new)}"
    if _calls_any(rows):
        context.check(select)
    return _projected(context.cursor, select, [named.rows])


def ingested_rows(
    context: Context, table: Table, rows: pa.RecordBatchReader
) -> Iterator[pa.RecordBatch]:
    given = columns_named(table, rows.schema.names)
    names = [column.stored_name for column in given]
    select = f"SELECT {as_stored(table, inserted(table, assigned(given, names)))}"
    batches = (batch.rename_columns(names) for batch in rows)
    offered = empty_batch(rows.schema).rename_columns(names)
    stored = next(_projected(context.cursor, select, [offered])).schema
    # Rows that have the table's types already need not pass through DuckDB.
    if stored.equals(offered.schema, check_metadata=True):
        return batches
    return _projected(context.cursor, select, batches)


def _projected(
    cursor: Cursor, select: str, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        cursor.register("offered rows", batch)
        yield from computed(cursor, f'{select} FROM "offered rows"')


def _with_ctes(insert: Insert, query: str) -> str:
    return f"{insert.ctes} SELECT * FROM ({query})" if insert.ctes else query


def _values_list(source: Phrase) -> Phrase | None:
    """The rows of a bare VALUES."""
    while inside := source.unbracketed():
        source = inside
    rows = source.copy()
    if not rows.accept("values"):
        return None
    rest = rows.copy()
    rest.until("order", "limit", "offset", "fetch", "union", "except", "intersect")
    return None if rest else rows


def _constant_values(insert: Insert) -> Phrase | None:
    rows = _values_list(insert.source) if insert.source and not insert.ctes else None
    return rows if rows and not rows.has_subquery else None


def _calls_any(rows: Phrase) -> bool:
    """Whether a bracket opens anything but a row."""
    texts = rows.texts
    return any(text == "(" and texts[at - 1] != "," for at, text in enumerate(texts) if at)
