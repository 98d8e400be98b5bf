"""Go on with a result after a failure, without sending any row twice."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from wattdb_common.engine.batches import use_plain_types
from wattdb_common.engine.duck import Cursor
from wattdb_common.engine.scans import register_rereadable
from wattdb_common.engine.swap import Spool, Swap
from wattdb_common.errors import WattError

_HASHES = pa.schema({"hash": pa.uint64()})
_HELD_ROWS_MAX = 500_000
_SEEN_BEFORE = """
    SELECT row_number() OVER (PARTITION BY hash ORDER BY position) <= coalesce(times, 0)
    FROM (SELECT hash, row_number() OVER () AS position FROM again)
    LEFT JOIN (SELECT hash, count(*) AS times FROM sent GROUP BY hash) USING (hash)
    ORDER BY position
"""


def with_row_hash(sql: str, values: list[str], *, has_row_ids: bool) -> str:
    """`values`, one for each column of `sql`, and then a hash of the whole row or of its id."""
    hashed = [len(values)] if has_row_ids else range(len(values))
    columns = ", ".join(f"#{at + 1}" for at in hashed)
    return f'SELECT {", ".join(values)}, hash({columns}) AS "row hash" FROM ({sql})'


class SentRows:
    """Remembers each row that is sent by its hash, which is the last column of what it is given."""

    def __init__(self, swap: Swap) -> None:
        self.count = 0
        self._swap = swap
        self._held: list[pa.RecordBatch] = []
        self._spool: Spool | None = None

    def sending(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        self.count += batch.num_rows
        if self.count <= _HELD_ROWS_MAX:
            # A copy, which does not keep the whole message alive.
            self._held.append(pa.concat_batches([_hashes(batch)]))
        else:
            self._spool = self._spool or Spool(self._swap, compress=False)
            self._spool.append(_hashes(batch))
        return batch.remove_column(batch.num_columns - 1)

    def unsent(self, batches: Iterable[pa.RecordBatch], cursor: Cursor) -> Iterator[pa.RecordBatch]:
        """Those of a new run's rows that are left to send, in their order."""
        with closing(Spool(self._swap)) as again:
            for batch in batches:
                again.append(batch)
            sent = chain(self._held, self._spool or ())
            register_rereadable(cursor, "sent", _HASHES, sent, self.count)
            register_rereadable(cursor, "again", _HASHES, map(_hashes, again), again.rows)
            use_plain_types(cursor)
            seen = cursor.sql(_SEEN_BEFORE).to_arrow_table().column(0).combine_chunks()
            if seen.true_count != self.count:
                raise WattError(
                    "a node failed while the result was being sent, and the query does not "
                    "give the same rows twice: run it again"
                )
            unseen, start = pc.invert(seen), 0
            for batch in again:
                yield batch.filter(unseen.slice(start, batch.num_rows))
                start += batch.num_rows

    def close(self) -> None:
        if self._spool:
            self._spool.close()


def _hashes(batch: pa.RecordBatch) -> pa.RecordBatch:
    return batch.select([batch.num_columns - 1]).rename_columns(_HASHES.names)
