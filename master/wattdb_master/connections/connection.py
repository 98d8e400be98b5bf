"""One client's connection: its session, prepared statements, open results and transaction."""

import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import grpc
import pyarrow as pa

from wattdb_common.errors import CancelledError, InvalidError, LimitError, NotFoundError, WattError
from wattdb_common.inline_results import MARKER
from wattdb_master.connections import limits

if TYPE_CHECKING:
    from wattdb_master.connections.tokens import Token
    from wattdb_master.execution.result import Result
    from wattdb_master.session import Session

_CANCEL_AGAIN_S = 0.1


@dataclass
class Prepared:
    sql: str
    parameter_names: Sequence[str] = ()
    parameters: pa.RecordBatch | None = None
    takes_rows_inline: bool = False

    @staticmethod
    def of(text: str) -> Prepared:
        sql = checked_sql(text.removeprefix(MARKER))
        return Prepared(sql, takes_rows_inline=text.startswith(MARKER))


@dataclass
class _OpenResult:
    result: Result
    unread_since_s: float | None = field(default_factory=time.monotonic)
    """When it began to wait for the client. None while the client waits for it."""
    fetched: bool = False
    dropped_for: WattError | None = None


class Connection:
    """Safe to use from several calls at once, but only one of them has the session at a time."""

    def __init__(self, session: Session, peer: str, token: Token) -> None:
        self.key = secrets.token_hex(16)
        self.peer = peer
        self.token = token
        self.calls: set[grpc.ServicerContext] = set()
        self.last_call_s = time.monotonic()
        self.transaction_id: bytes | None = None
        self._session = session
        self._session_turn = threading.Lock()
        self._lock = threading.Lock()
        self._prepared: OrderedDict[bytes, Prepared] = OrderedDict()
        self._prepared_bytes = 0
        self._results: dict[bytes, _OpenResult] = {}

    @contextmanager
    def session(self, call: grpc.ServicerContext) -> Iterator[Session]:
        """The session, for work that is cancelled if the client gives up on `call`."""
        finished = threading.Event()
        deciding = threading.Lock()

        def cancel_until_finished() -> None:
            # Again and again, since a statement that has not begun yet misses its cancellation.
            while True:
                with deciding:
                    if finished.is_set():
                        return
                    self._session.cancel()
                finished.wait(_CANCEL_AGAIN_S)

        def on_call_end() -> None:
            if not finished.is_set():
                threading.Thread(target=cancel_until_finished, daemon=True).start()

        with self._session_turn:
            try:
                if not (call.add_callback(on_call_end) and call.is_active()):
                    raise CancelledError("the statement was cancelled")
                yield self._session
            finally:
                with deciding:
                    finished.set()

    def check_transaction(self, transaction_id: bytes) -> None:
        if transaction_id and transaction_id != self.transaction_id:
            raise InvalidError("that transaction is not open on this connection")

    def prepare(self, statement: Prepared) -> bytes:
        handle = secrets.token_bytes(8)
        with self._lock:
            self._prepared[handle] = statement
            self._prepared_bytes += len(statement.sql)
            while (
                len(self._prepared) > limits.PREPARED_MAX
                or self._prepared_bytes > limits.PREPARED_BYTES_MAX
            ):
                self._prepared_bytes -= len(self._prepared.popitem(last=False)[1].sql)
        return handle

    def prepared(self, handle: bytes) -> Prepared:
        with self._lock:
            if handle not in self._prepared:
                raise NotFoundError(
                    "the prepared statement is closed; a connection keeps only "
                    f"the {limits.PREPARED_MAX} that it used last"
                )
            self._prepared.move_to_end(handle)
            return self._prepared[handle]

    def close_prepared(self, handle: bytes) -> None:
        with self._lock:
            if prepared := self._prepared.pop(handle, None):
                self._prepared_bytes -= len(prepared.sql)

    def keep(self, result: Result) -> bytes:
        """Hold a result until it is fetched by the handle returned."""
        handle = secrets.token_bytes(8)
        with self._lock:
            self._results[handle] = _OpenResult(result)
            surplus = list(self._results)[: -limits.RESULTS_MAX]
        for oldest in surplus:
            self.drop(oldest, _too_many_results())
        return handle

    def fetch(
        self, handle: bytes, call: grpc.ServicerContext
    ) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        """A kept result, which is closed when `call` ends."""
        with self._lock:
            entry = self._results.get(handle)
            if entry is None or entry.fetched:
                raise NotFoundError(
                    "the result has been fetched, cancelled or left unread too long"
                )
            entry.fetched = True

        def on_call_end() -> None:
            # Not here: this is gRPC's only polling thread, and closing may wait for nodes.
            if handle in self._results:
                threading.Thread(target=self.drop, args=(handle,), daemon=True).start()

        if not call.add_callback(on_call_end):
            self.drop(handle)
        return entry.result.schema, self._batches(handle, entry)

    def _batches(self, handle: bytes, entry: _OpenResult) -> Iterator[pa.RecordBatch]:
        try:
            entry.unread_since_s = None
            for batch in entry.result:
                entry.unread_since_s = time.monotonic()
                yield batch
                entry.unread_since_s = None
        except CancelledError:
            if entry.dropped_for is None:
                raise
        finally:
            stopped_by = entry.dropped_for
            self.drop(handle)
        if stopped_by:
            raise stopped_by

    def drop(self, handle: bytes, reason: WattError | None = None) -> bool:
        """Close a result, and say whether it was open. Whoever reads it gets `reason`."""
        with self._lock:
            entry = self._results.pop(handle, None)
        if entry is None:
            return False
        entry.dropped_for = reason or CancelledError("the statement was cancelled")
        entry.result.close()
        return True

    def drop_unread(self, now_s: float) -> None:
        with self._lock:
            entries = list(self._results.items())
        for handle, entry in entries:
            since_s = entry.unread_since_s
            if since_s is not None and now_s - since_s > limits.UNREAD_S_MAX:
                minutes = limits.UNREAD_S_MAX // 60
                self.drop(handle, LimitError(f"the result was left unread for {minutes} minutes"))

    def close(self) -> None:
        for handle in list(self._results):
            self.drop(handle)
        self._session.close()


def _too_many_results() -> LimitError:
    return LimitError(f"a connection keeps at most {limits.RESULTS_MAX} results open")


def checked_sql(sql: str) -> str:
    size_bytes = len(sql.encode())
    if size_bytes > limits.STATEMENT_BYTES_MAX:
        raise LimitError(
            f"the statement has {size_bytes:,} bytes, and the limit on statement size is "
            f"{limits.STATEMENT_BYTES_MAX:,}; send bulk data with `wattdb load`"
        )
    return sql
