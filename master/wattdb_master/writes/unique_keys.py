"""PRIMARY KEY and UNIQUE, across the cluster and across transactions.

A statement adds its rows first, and then asks for a key that the table has twice. So a swap of two
keys is allowed. The question is asked again at commit if another transaction has written since.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from weakref import WeakKeyDictionary

import pyarrow as pa
import pyarrow.compute as pc

from wattdb_common.engine.duck import duck_errors
from wattdb_common.engine.scans import register_rows, rereadable, table_of
from wattdb_common.errors import ConstraintError
from wattdb_common.quoting import quote_name, quote_text
from wattdb_master.catalog.buckets import is_integer
from wattdb_master.catalog.contents import Contents
from wattdb_master.catalog.definitions import Column, Index, Table
from wattdb_master.catalog.snapshot import Snapshot
from wattdb_master.planner.skip_segments import Wanted
from wattdb_master.store.transaction import Transaction
from wattdb_master.writes.context import Asker, Context
from wattdb_master.writes.selections import Target

# Up to this many keys are looked up by value, which an index answers. More are found by a join.
_LOOKED_UP_MAX = 500


@dataclass
class NewKeys:
    """At least the keys that were added to one table."""

    rows: int = 0
    first_row_id: int = 0
    """An update gives a row a later id, so there is no last."""
    values: dict[int, set[str]] = field(default_factory=dict)
    """As text, by their column's id. They are all only while there are few rows."""

    def note(self, context: Context, table: Table, batch: pa.RecordBatch) -> None:
        self.rows += batch.num_rows
        if self.rows > _LOOKED_UP_MAX:
            return
        ids = list({each for key in table.unique_keys for each in key.columns})
        keys = batch.select([table.column(column_id).stored_name for column_id in ids])
        for column_id, texts in zip(ids, _as_text(context, keys), strict=True):
            self.values.setdefault(column_id, set()).update(texts.drop_null().to_pylist())

    def include(self, later: NewKeys) -> None:
        if not self.rows:
            self.first_row_id = later.first_row_id
        self.values = {
            column: values | self.values.get(column, set())
            for column, values in later.values.items()
            if not self.rows or column in self.values
        }
        self.rows += later.rows
        if self.rows > _LOOKED_UP_MAX:
            self.values = {}


def _as_text(context: Context, keys: pa.RecordBatch) -> list[pa.Array | pa.ChunkedArray]:
    """Each column as DuckDB spells its values."""
    if all(map(pa.types.is_integer, keys.schema.types)):
        return [column.cast(pa.string()) for column in keys.columns]
    scan = rereadable(keys.schema, [keys], keys.num_rows)
    texts = table_of(context.cursor, "SELECT CAST(COLUMNS(*) AS VARCHAR) FROM added", added=scan)
    return list(texts.columns)


class _AddedKeys:
    """The keys of all of a transaction's statements, so that one check at commit serves them."""

    def __init__(self) -> None:
        self.by_table: dict[str, NewKeys] = defaultdict(NewKeys)
        self._checked: Snapshot | None = None

    def check(self, asker: Asker) -> None:
        if asker.snapshot is self._checked:
            return
        self._checked = asker.snapshot
        for table_id, new in self.by_table.items():
            if table := asker.snapshot.definitions.tables.get(table_id):
                check_keys(asker, table, table.unique_keys, new)


_added: WeakKeyDictionary[Transaction, _AddedKeys] = WeakKeyDictionary()


def check_new_keys(context: Context, table: Table, keys: Iterable[Index], new: NewKeys) -> None:
    check_keys(context.asker, table, keys, new)
    added = _added.setdefault(context.transaction, _AddedKeys())
    added.by_table[table.id].include(new)
    context.check_at_commit(added.check)


def check_keys(
    asker: Asker, table: Table, keys: Iterable[Index], new: NewKeys | None = None
) -> None:
    """Without `new`, among all the rows."""
    table_rows = asker.snapshot.contents_of(table).rows
    if table_rows < 2:
        return
    for key in keys:
        columns = [table.column(column_id) for column_id in key.columns]
        if new and new.rows <= _LOOKED_UP_MAX and new.values.keys() >= set(key.columns):
            duplicate = _look_up(asker, table, columns, new)
        else:
            condition = " AND ".join(f"{quote_name(c.name)} IS NOT NULL" for c in columns)
            if new and new.rows * 2 < table_rows:
                condition += f" AND {_shares_key(table, columns, new.first_row_id)}"
            rows = f"{table.quoted} AS every WHERE {condition}"
            duplicate = asker.value(_select_duplicate(columns, rows))
        if duplicate is not None:
            raise ConstraintError(
                f'Constraint Error: Duplicate key "{duplicate}" violates '
                f"{key.kind.lower()} constraint of {table.label}"
            )


def _look_up(asker: Asker, table: Table, columns: list[Column], new: NewKeys) -> str | None:
    """So few rows are grouped sooner here than by an exchange between nodes."""
    if not all(new.values[column.id] for column in columns):
        return None
    contents = asker.snapshot.contents_of(table)
    if any(_plainly_once(table, contents, column, new.values[column.id]) for column in columns):
        return None
    names = ", ".join(quote_name(column.name) for column in columns)
    condition = " AND ".join(_is_among(column, new.values[column.id]) for column in columns)
    batches = asker.rows(f"SELECT {names} FROM {table.quoted} WHERE {condition}")
    found = pa.Table.from_batches(batches)
    if found.num_rows < 2:
        return None
    with asker.queries.mirror.cursor() as cursor, duck_errors():
        register_rows(cursor, "every", found.schema, found)
        duplicates = cursor.execute(_select_duplicate(columns, "every")).fetchall()
    return duplicates[0][0] if duplicates else None


def _plainly_once(table: Table, contents: Contents, column: Column, values: set[str]) -> bool:
    """Whether the catalog shows that no two rows share one of these. With rising ids it does."""
    if not is_integer(column.type):
        return False
    numbers = list(map(int, values))
    low, high = Decimal(min(numbers)), Decimal(max(numbers))
    if Wanted(table, bounds=[(column, low, high)]).segments(contents):
        return False
    found = []
    for delta in contents.delta:
        name = column.stored_name
        if name not in delta.table.schema.names or not pa.types.is_integer(delta.table[name].type):
            return False
        keys = delta.table[name].cast(pa.int64()) if column.widened else delta.table[name]
        found += keys.filter(pc.is_in(keys, pa.array(numbers, keys.type))).to_pylist()
    return len(found) == len(set(found))


def _is_among(column: Column, values: set[str]) -> str:
    literals = (f"CAST({quote_text(value)} AS {column.type})" for value in sorted(values))
    return f"{quote_name(column.name)} IN ({', '.join(literals)})"


def _shares_key(table: Table, columns: list[Column], first_row_id: int) -> str:
    new = Target(table, '"new"')
    same = " AND ".join(f"{new.value(c)} = every.{quote_name(c.name)}" for c in columns)
    return f"EXISTS (SELECT 1 FROM {new.source} WHERE {new.row_id} >= {first_row_id} AND {same})"


def _select_duplicate(columns: list[Column], rows: str) -> str:
    """`rows` is all that follows FROM, and calls them `every`."""
    names = [f"every.{quote_name(column.name)}" for column in columns]
    # DuckDB's keys ignore collations.
    exact = [f"encode({n})" if c.collation else n for n, c in zip(names, columns, strict=True)]
    shown = (f"{quote_text(f'{c.name}: ')} || {n}" for n, c in zip(names, columns, strict=True))
    return (
        f"SELECT concat_ws(', ', {', '.join(shown)}) FROM {rows} "
        f"GROUP BY {', '.join(dict.fromkeys([*names, *exact]))} "
        "HAVING count(*) > 1 LIMIT 1"
    )
