"""The open connections: finding a call's, and closing those that nobody will use again."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import grpc

from wattdb_common.errors import LimitError, UnavailableError
from wattdb_master.connections import limits
from wattdb_master.connections.connection import Connection
from wattdb_master.connections.tokens import Token

if TYPE_CHECKING:
    from wattdb_master.session import Session

_log = logging.getLogger(__name__)

_SWEEP_S = 1.0

# After half an hour without a call, gRPC clients close their socket, and open another when they
# need it. A socket that closes sooner than this means that its client has gone.
_SOCKET_KEPT_S = 25 * 60


class Registry:
    """A connection is found by its key or, while its client sends no key, by its socket."""

    def __init__(self, connect: Callable[[Token], Session], port: int) -> None:
        self._connect = connect
        self._port = port
        self._changed = threading.Condition()
        self._by_key: dict[str, Connection] = {}
        self._by_peer: dict[tuple[str, Token], Connection] = {}
        self._closed = False
        self._sweeper = threading.Thread(target=self._keep_sweeping, name="sweeper", daemon=True)
        self._sweeper.start()

    @contextmanager
    def using(
        self, key: str | None, call: grpc.ServicerContext, token: Token
    ) -> Iterator[Connection]:
        peer = call.peer()
        with self._changed:
            connection = self._find(key, peer, token) if key else self._find_or_open(peer, token)
            connection.calls.add(call)
        try:
            yield connection
        finally:
            with self._changed:
                connection.calls.discard(call)
                connection.last_call_s = time.monotonic()

    def _find(self, key: str, peer: str, token: Token) -> Connection:
        connection = self._by_key.get(key)
        if connection is None or connection.token is not token:
            # Never a new session in its place: the client may believe that it has a transaction.
            raise UnavailableError(
                "this connection has ended: it was closed, broken or idle for "
                f"{limits.IDLE_S_MAX // 3600} hours, or the master restarted; connect again"
            )
        self._forget_peer(connection)
        connection.peer = peer
        return connection

    def _find_or_open(self, peer: str, token: Token) -> Connection:
        if (peer, token) not in self._by_peer:
            if len(self._by_key) >= limits.CONNECTIONS_MAX:
                raise LimitError(f"the limit of {limits.CONNECTIONS_MAX} connections is reached")
            connection = Connection(self._connect(token), peer, token)
            self._by_key[connection.key] = self._by_peer[peer, token] = connection
            self._changed.notify()
        return self._by_peer[peer, token]

    def _goes_by_peer(self, connection: Connection) -> bool:
        return self._by_peer.get((connection.peer, connection.token)) is connection

    def _forget_peer(self, connection: Connection) -> None:
        if self._goes_by_peer(connection):
            del self._by_peer[connection.peer, connection.token]

    def _remove(self, connection: Connection) -> None:
        self._by_key.pop(connection.key, None)
        self._forget_peer(connection)

    def end(self, connection: Connection) -> None:
        with self._changed:
            self._remove(connection)
        connection.close()

    def end_all_of(self, token: Token) -> None:
        """Running statements and uploads are cancelled, and open transactions undone."""
        with self._changed:
            connections = [c for c in self._by_key.values() if c.token is token]
            calls = [call for connection in connections for call in connection.calls]
        for call in calls:
            call.cancel()
        for connection in connections:
            self.end(connection)

    def sweep(self, now_s: float) -> None:
        with self._changed:
            connections = list(self._by_key.values())
            idle = [connection for connection in connections if not connection.calls]
            ports = _client_ports(self._port) if idle else set()
            ended = [c for c in idle if self._has_ended(c, now_s - c.last_call_s, ports)]
            for connection in ended:
                self._remove(connection)
        for connection in ended:
            connection.close()
        for connection in connections:
            connection.drop_unread(now_s)

    def _has_ended(self, connection: Connection, idle_s: float, ports: set[int]) -> bool:
        if int(connection.peer.rpartition(":")[2]) in ports:
            return idle_s > limits.IDLE_S_MAX
        may_return = not self._goes_by_peer(connection)
        return not (may_return and _SOCKET_KEPT_S < idle_s <= limits.IDLE_S_MAX)

    def _keep_sweeping(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._by_key or self._closed)
                if self._changed.wait_for(lambda: self._closed, _SWEEP_S):
                    return
            try:
                self.sweep(time.monotonic())
            except Exception:
                _log.exception("could not close an abandoned connection")

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
            connections = list(self._by_key.values())
        self._sweeper.join()
        for connection in connections:
            self.end(connection)


def _client_ports(port: int) -> set[int]:
    """The far ports of this process's sockets on `port`.

    gRPC does not report a closed socket, and psutil takes a hundred times as long to list them.
    """
    ports = set()
    for descriptor in Path("/dev/fd").iterdir():
        with suppress(OSError):
            borrowed = socket.socket(fileno=int(descriptor.name))
            try:
                is_internet = borrowed.family in (socket.AF_INET, socket.AF_INET6)
                if is_internet and borrowed.getsockname()[1] == port:
                    ports.add(borrowed.getpeername()[1])
            finally:
                borrowed.detach()
    return ports
