"""What a statement gives back."""

import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack

import pyarrow as pa

from wattdb_common.engine.duck import duck_errors
from wattdb_common.engine.scans import read_ahead
from wattdb_common.errors import WattError
from wattdb_master.execution.statement import Statement


class Result:
    """The rows are computed as they are read. Any thread may close it, which stops the work."""

    def __init__(
        self,
        statement: Statement,
        schema: pa.Schema,
        batches: Iterable[pa.RecordBatch] = (),
        changed_rows: int | None = None,
    ) -> None:
        self.query_id = statement.id
        self.schema = schema
        self.changed_rows = changed_rows
        self.is_computed = isinstance(batches, Sequence)
        """Reading it waits for nothing."""
        self._statement = statement
        self._batches = iter(batches)
        self._ahead: deque[pa.RecordBatch] = deque()
        self._error: WattError | None = None
        self._reading = threading.Lock()
        self._listening = ExitStack()
        if batches == ():
            statement.end()
        else:
            # A client that has stopped reading must not keep a timed-out statement's nodes.
            self._listening.enter_context(statement.cancellation.calling(self._close_soon))

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        statement = self._statement
        try:
            while (batch := self._next()) is not None:
                if batch.num_rows:
                    statement.rows += 0 if self.changed_rows is not None else batch.num_rows
                    yield batch
            statement.end()
        except Exception as error:
            statement.end(error)
            raise
        finally:
            self.close()

    def read_ahead(self, size_bytes_max: int) -> None:
        """Compute it now, if it is no larger than this. An error is kept for whoever reads."""
        try:
            head, self.is_computed = read_ahead(iter(self._next, None), size_bytes_max)
            self._ahead.extend(head)
        except WattError as error:
            self._error = error
            self._statement.end(error)

    def close(self) -> None:
        self._listening.close()
        self._statement.cancellation.cancel()
        with self._reading:
            if isinstance(self._batches, Generator):
                self._batches.close()
            self._batches = iter(())
        self._statement.end(self._statement.cancellation.error)

    def _next(self) -> pa.RecordBatch | None:
        if self._error:
            raise self._error
        with self._reading, duck_errors(self._statement.cancellation):
            self._statement.cancellation.check()
            return self._ahead.popleft() if self._ahead else next(self._batches, None)

    def _close_soon(self) -> None:
        threading.Thread(target=self.close, daemon=True).start()
