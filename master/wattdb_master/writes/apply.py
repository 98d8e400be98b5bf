"""Putting a stream of changes (see `selections`) into the transaction, and checking them."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from wattdb_common.engine.duck import duck_errors
from wattdb_common.engine.swap import Spool
from wattdb_master.catalog.contents import ROW_ID
from wattdb_master.catalog.definitions import Table
from wattdb_master.writes.constraints import check_rows
from wattdb_master.writes.context import Context
from wattdb_master.writes.selections import ACTION
from wattdb_master.writes.unique_keys import NewKeys, check_new_keys

Observer = Callable[[pa.RecordBatch], None]


class RepeatedRowError(Exception):
    """The stream changes one row twice. What it has put into the transaction must be undone."""


def apply_changes(
    context: Context,
    table: Table,
    changes: Iterable[pa.RecordBatch],
    *,
    updated: Collection[int] | None = None,
    observe: Observer | None = None,
) -> int:
    """Returns the number of rows changed. `updated` names the only columns with new values."""
    keys = [key for key in table.unique_keys if updated is None or set(key.columns) & set(updated)]
    stored_names = [column.stored_name for column in table.columns]
    new_keys, count = NewKeys(), 0
    old_rows: Spool | None = None

    def new_rows() -> Iterator[pa.RecordBatch]:
        nonlocal count, old_rows
        with duck_errors(context.statement.cancellation):
            for batch in changes:
                context.statement.cancellation.check()
                count += batch.num_rows
                names, new = batch.schema.names, batch
                if ROW_ID in names and len(row_ids := batch.select([ROW_ID]).drop_null()):
                    old_rows = old_rows or stack.enter_context(
                        closing(Spool(context.workbench.swap))
                    )
                    old_rows.append(row_ids)
                if ACTION in names:
                    new = batch.filter(pc.not_equal(batch[ACTION], "DELETE"))
                if new.num_rows and stored_names[0] in names:
                    new = new.select(stored_names)
                    check_rows(context, table, new)
                    if keys:
                        new_keys.note(context, table, new)
                    yield new
                if observe and batch.num_rows:
                    observe(batch)

    with ExitStack() as stack:
        if hasattr(changes, "close"):
            stack.callback(changes.close)
        rows = new_rows()
        if (first := next(rows, None)) is not None:
            row_ids = context.transaction.append(table, chain([first], rows), context.statement)
            new_keys.first_row_id = row_ids.start
        if old_rows and context.transaction.delete(table, iter(old_rows)) < old_rows.rows:
            raise RepeatedRowError
    if new_keys.rows:
        check_new_keys(context, table, keys, new_keys)
    return count
