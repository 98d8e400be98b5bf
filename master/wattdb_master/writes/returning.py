"""RETURNING. Its rows wait in swap, since the client may see them only after the commit."""

import weakref
from collections.abc import Iterator

import pyarrow as pa

from wattdb_common.engine.batches import message_sized, use_plain_types
from wattdb_common.engine.duck import Cursor
from wattdb_common.engine.scans import register_rows
from wattdb_common.engine.swap import Spool, Swap
from wattdb_common.quoting import quote_name
from wattdb_master.execution.plain_types import plain_schema, plain_select
from wattdb_master.writes.clauses import ChangeStatement, Merge
from wattdb_master.writes.constraints import named_rows
from wattdb_master.writes.workbench import BATCH_ROWS, empty_copy

_ROWS = "returned rows"


class Returning:
    """`cursor` is its own. The list has passed the allow lists."""

    def __init__(self, cursor: Cursor, change: ChangeStatement, swap: Swap) -> None:
        use_plain_types(cursor)
        self._cursor = cursor
        columns = _bind(cursor, change)
        self._sql = plain_select(_select(change), columns)
        self.schema = plain_schema(cursor, columns)
        self._spool = Spool(swap)
        weakref.finalize(self, self._spool.close)

    def add(self, changed: pa.RecordBatch) -> None:
        register_rows(self._cursor, _ROWS, changed.schema, changed)
        for batch in message_sized(self._cursor.sql(self._sql).to_arrow_reader(BATCH_ROWS)):
            self._spool.append(pa.RecordBatch.from_arrays(batch.columns, schema=self.schema))

    def reader(self) -> pa.RecordBatchReader:
        def batches() -> Iterator[pa.RecordBatch]:
            yield from self._spool

        return pa.RecordBatchReader.from_batches(self.schema, batches())


def _bind(cursor: Cursor, change: ChangeStatement) -> list[tuple[str, str]]:
    """DuckDB names these columns otherwise than a query's, and allows less in them."""
    table = f"{empty_copy(cursor, change.table)} AS {change.alias}"
    merge = f"MERGE INTO {table} USING (SELECT 1) ON false WHEN MATCHED THEN DELETE"
    statement = merge if isinstance(change, Merge) else f"DELETE FROM {table}"
    described = cursor.execute(f"{statement} RETURNING {change.returning}").description
    return [(name, str(type_)) for name, type_, *_ in described]


def _select(change: ChangeStatement) -> str:
    if not isinstance(change, Merge):
        rows = named_rows(change.table, quote_name(_ROWS))
        return f"SELECT {change.returning} FROM ({rows}) {change.alias}"
    # As a name from outside the subquery, `merge_action` is no part of any star.
    row = named_rows(change.table, "(SELECT 1)")
    returned = f"SELECT {change.returning} FROM ({row}) {change.alias}"
    return f"SELECT returned.* FROM {quote_name(_ROWS)}, LATERAL ({returned}) AS returned"
