"""The rows that an INSERT or an ingest offers: cast, and with their defaults drawn."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from wattdb_common.engine.batches import empty_batch, read_lossless
from wattdb_common.engine.duck import Cursor
from wattdb_common.errors import InvalidError
from wattdb_common.quoting import quote_name
from wattdb_master.catalog.definitions import Column, Table, fold
from wattdb_master.writes.clauses import Insert, value_of
from wattdb_master.writes.context import BATCH_ROWS, Context
from wattdb_master.writes.phrases import Phrase
from wattdb_master.writes.selections import as_stored, assigned, columns_named, inserted

_SUBQUERY_WORDS = frozenset(
    {"select", "from", "values", "table", "pivot", "unpivot", "describe", "show", "summarize"}
)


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
    """A VALUES list that reads nothing needs no plan, and DuckDB's own INSERT casts it fastest."""
    rows = _constant_values(insert)
    if rows is None:
        return None
    table, cursor = insert.table, context.cursor
    if _calls_any(rows):
        context.check(f"VALUES {rows}")
    declared = ", ".join(
        f"{quote_name(column.name)} {column.type} DEFAULT ({column.default})"
        for column in table.columns
    )
    name = f"temp.{quote_name(table.name)}"
    names = ", ".join(quote_name(column.name) for column in given_columns(context, insert))
    cursor.execute(f"CREATE OR REPLACE TEMP TABLE {name} ({declared})")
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
    labels = [fold(name) for name in parameters.schema.names]
    used: dict[str, int] = {}

    def column_for(label: str) -> str:
        if label.isdigit():
            position = int(label) - 1
        else:
            position = labels.index(fold(label)) if fold(label) in labels else len(used)
        return f"p{used.setdefault(fold(label), position)}"

    items = rows.copy().bracketed().split()
    values = [value_of(Phrase.of(item.with_parameters(column_for))) for item in items]
    if set(used.values()) != set(range(parameters.num_columns)):
        return None
    new = inserted(insert.table, assigned(given_columns(context, insert), values))
    select = f"SELECT {as_stored(insert.table, new)}"
    if _calls_any(rows):
        context.check(select)
    return _projected(context.cursor, select, [parameters])


def ingested_rows(
    context: Context, table: Table, rows: pa.RecordBatchReader
) -> Iterator[pa.RecordBatch]:
    given = columns_named(table, rows.schema.names)
    new = assigned(given, [f"p{position}" for position in range(len(given))])
    return _projected(context.cursor, f"SELECT {as_stored(table, inserted(table, new))}", rows)


def computed(cursor: Cursor, sql: str) -> list[pa.RecordBatch]:
    """All of a small result at once, so that the cursor is free again."""
    reader = read_lossless(cursor, sql, BATCH_ROWS)
    return list(reader) or [empty_batch(reader.schema)]


def _projected(
    cursor: Cursor, select: str, batches: Sequence[pa.RecordBatch] | pa.RecordBatchReader
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        names = [f"p{position}" for position in range(batch.num_columns)]
        cursor.register("offered rows", batch.rename_columns(names))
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
    return rows if rows and _SUBQUERY_WORDS.isdisjoint(rows.words) else None


def _calls_any(rows: Phrase) -> bool:
    """Whether a bracket opens anything but a row."""
    texts = rows.texts
    return any(text == "(" and texts[at - 1] != "," for at, text in enumerate(texts) if at)
