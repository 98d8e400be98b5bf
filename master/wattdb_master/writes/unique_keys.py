"""PRIMARY KEY and UNIQUE, across the cluster and across transactions.

A statement adds its rows first, and then asks for a key that the table has twice. So a swap of two
keys is allowed. The question is asked again at commit if another transaction has written since.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import pyarrow as pa

from wattdb_common.cancellation import Cancellation
from wattdb_common.engine.duck import Cursor
from wattdb_common.engine.scans import register_rows
from wattdb_common.errors import ConflictError, ConstraintError
from wattdb_common.quoting import quote_name, quote_text
from wattdb_master.catalog.definitions import Column, Index, Table
from wattdb_master.catalog.snapshot import Snapshot
from wattdb_master.execution.queries import Queries
from wattdb_master.execution.statement import Statement
from wattdb_master.store.transaction import Transaction
from wattdb_master.writes.context import Context, first_value
from wattdb_master.writes.selections import Target

# Up to this many keys are looked up by value, which an index answers. More are found by a join.
_LOOKED_UP_MAX = 500


@dataclass
class NewKeys:
    """At least the keys that were added to one table."""

    rows: int = 0
    row_ids: range = range(0)
    values: dict[int, set[str]] = field(default_factory=dict)
    """As text, by their column's id. They are all only while there are few rows."""

    def note(self, cursor: Cursor, table: Table, batch: pa.RecordBatch) -> None:
        self.rows += batch.num_rows
        if self.rows > _LOOKED_UP_MAX:
            return
        columns = [table.column(each) for key in table.unique_keys for each in key.columns]
        register_rows(cursor, "new keys", batch.schema, batch)
        lists = ", ".join(f"list(CAST({column.stored_name} AS VARCHAR))" for column in columns)
        (found,) = cursor.execute(f'SELECT {lists} FROM "new keys"').fetchall()
        for column, values in zip(columns, found, strict=True):
            self.values.setdefault(column.id, set()).update(set(values) - {None})

    def include(self, later: "NewKeys") -> None:
        first = self.row_ids if self.rows else later.row_ids
        self.row_ids = range(min(first.start, later.row_ids.start), later.row_ids.stop)
        self.values = {
            column: values | self.values.get(column, set())
            for column, values in later.values.items()
            if not self.rows or column in self.values
        }
        self.rows += later.rows
        if self.rows > _LOOKED_UP_MAX:
            self.values = {}


_added: WeakKeyDictionary[Transaction, dict[str, NewKeys]] = WeakKeyDictionary()


def check_new_keys(context: Context, table: Table, keys: Iterable[Index], new: NewKeys) -> None:
    _check(context.queries, context.statement, context.snapshot, table, keys, new)
    by_table = _added.setdefault(context.transaction, {})
    # One check at commit serves all of a transaction's statements.
    by_table.setdefault(table.id, NewKeys()).include(new)
    _check_at_commit(context, table, by_table[table.id])


def check_stored_keys(context: Context, table: Table, keys: Sequence[Index]) -> None:
    _check(context.queries, context.statement, context.snapshot, table, keys, None)


def _check_at_commit(context: Context, table: Table, new: NewKeys) -> None:
    queries, statement, rows = context.queries, context.statement, new.rows

    def check(snapshot: Snapshot) -> None:
        current = snapshot.definitions.tables.get(table.id)
        if current is None or new.rows != rows:
            return
        # The statement may have ended long ago.
        settings = replace(statement.settings, statement_timeout_s=None)
        asking = replace(statement, settings=settings, cancellation=Cancellation())
        try:
            _check(queries, asking, snapshot, current, current.unique_keys, new)
        except ConstraintError as error:
            raise ConflictError(f"another transaction added the same key first: {error}") from None

    context.transaction.before_commit(check)


def _check(
    queries: Queries,
    statement: Statement,
    snapshot: Snapshot,
    table: Table,
    keys: Iterable[Index],
    new: NewKeys | None,
) -> None:
    table_rows = snapshot.contents_of(table).rows
    if table_rows < 2:
        return
    for key in keys:
        columns = [table.column(column_id) for column_id in key.columns]
        if new and new.rows <= _LOOKED_UP_MAX and new.values.keys() >= set(key.columns):
            if not all(new.values[column.id] for column in columns):
                continue
            condition = " AND ".join(_is_among(c, new.values[c.id]) for c in columns)
        else:
            condition = " AND ".join(f"{quote_name(c.name)} IS NOT NULL" for c in columns)
            if new and new.rows * 2 < table_rows:
                condition += f" AND {_shares_key(table, columns, new.row_ids)}"
        query = _select_duplicate(table, columns, condition)
        if (duplicate := first_value(queries.rows(query, snapshot, statement))) is not None:
            raise ConstraintError(
                f'Constraint Error: Duplicate key "{duplicate}" violates '
                f"{key.kind.lower()} constraint of {table.label}"
            )


def _is_among(column: Column, values: set[str]) -> str:
    literals = (f"CAST({quote_text(value)} AS {column.type})" for value in sorted(values))
    return f"{quote_name(column.name)} IN ({', '.join(literals)})"


def _shares_key(table: Table, columns: list[Column], row_ids: range) -> str:
    new = Target(table, '"new"')
    same = " AND ".join(f"{new.value(c)} = every.{quote_name(c.name)}" for c in columns)
    is_new = f"{new.row_id} BETWEEN {row_ids.start} AND {row_ids.stop - 1}"
    return f"EXISTS (SELECT 1 FROM {new.source} WHERE {is_new} AND {same})"


def _select_duplicate(table: Table, columns: list[Column], condition: str) -> str:
    names = [f"every.{quote_name(column.name)}" for column in columns]
    # DuckDB's keys ignore collations.
    exact = [f"encode({n})" if c.collation else n for n, c in zip(names, columns, strict=True)]
    shown = (f"{quote_text(f'{c.name}: ')} || {n}" for n, c in zip(names, columns, strict=True))
    return (
        f"SELECT concat_ws(', ', {', '.join(shown)}) FROM {table.quoted} AS every "
        f"WHERE {condition} GROUP BY {', '.join(dict.fromkeys([*names, *exact]))} "
        "HAVING count(*) > 1 LIMIT 1"
    )
