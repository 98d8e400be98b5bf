"""RETURNING. Its rows wait in swap, since the client may see them only after the commit."""

from collections.abc import Iterator

import pyarrow as pa

from wattdb_common.engine.batches import message_sized
from wattdb_common.engine.duck import Cursor, apply_settings
from wattdb_common.engine.scans import register_rows
from wattdb_common.engine.swap import Spool, Swap
from wattdb_common.quoting import quote_name
from wattdb_master.execution.plain_types import PLAIN_SETTINGS, plain_schema, plain_select
from wattdb_master.writes.clauses import Change, Merge
from wattdb_master.writes.constraints import named_rows
from wattdb_master.writes.context import BATCH_ROWS
from wattdb_master.writes.phrases import Phrase
from wattdb_master.writes.selections import ACTION

_ROWS = "returned rows"


class Returning:
    """`cursor` is its own. The list has passed the allow lists, and has no subquery."""

    def __init__(self, cursor: Cursor, change: Change) -> None:
        apply_settings(cursor, PLAIN_SETTINGS)
        self._cursor = cursor
        nothing = [f"CAST(NULL AS {c.type}) AS {c.stored_name}" for c in change.table.columns]
        no_rows = f"(SELECT {', '.join(nothing)}, '' AS {ACTION})"
        bound = cursor.sql(_select(change, no_rows))
        columns = [
            (name, str(type_)) for name, type_ in zip(bound.columns, bound.types, strict=True)
        ]
        self._sql = plain_select(_select(change, quote_name(_ROWS)), columns)
        self.schema = plain_schema(cursor, columns)

    def of(self, batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        register_rows(self._cursor, _ROWS, batch.schema, batch)
        for returned in self._cursor.sql(self._sql).to_arrow_reader(BATCH_ROWS):
            yield returned.rename_columns(self.schema.names)


class Returned:
    """What the runs of one statement have returned."""

    def __init__(self, swap: Swap, schema: pa.Schema) -> None:
        self._spool, self._schema = Spool(swap), schema

    def add(self, batches: Iterator[pa.RecordBatch]) -> None:
        for batch in message_sized(batches):
            self._spool.append(batch.cast(self._schema))

    def reader(self) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(self._schema, self._batches())

    def _batches(self) -> Iterator[pa.RecordBatch]:
        yield from self._spool

    def __del__(self) -> None:
        self._spool.close()


def _select(change: Change, source: str) -> str:
    if not isinstance(change, Merge):
        return f"SELECT {change.returning} FROM ({named_rows(change.table, source)}) {change.alias}"
    # A star leaves `merge_action` out.
    items = (
        f"{item} EXCLUDE ({ACTION})" if item.texts[-1] == "*" else str(item)
        for item in Phrase.of(change.returning).split()
    )
    rows = named_rows(change.table, source, ACTION)
    return f"SELECT {', '.join(items)} FROM ({rows}) {change.alias}"
