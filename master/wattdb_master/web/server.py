"""Listens on the web port. Until someone calls, that is all: aiohttp is not even imported."""

import asyncio
import selectors
import socket
import threading
from typing import TYPE_CHECKING

from wattdb_common.addresses import claim_port

if TYPE_CHECKING:
    from wattdb_master.cluster.cluster import Cluster
    from wattdb_master.connections.tokens import Tokens
    from wattdb_master.database import Database
    from wattdb_master.monitoring.monitor import Monitor

_LAST_REQUESTS_S = 0.1


class WebServer:
    def __init__(
        self,
        host: str,
        port: int,
        tokens: Tokens,
        cluster: Cluster,
        database: Database,
        monitor: Monitor,
    ) -> None:
        self._parts = (tokens, cluster, database, monitor)
        self._tls = cluster.certificates.ssl_context if cluster.certificates else None
        self._listener = claim_port(host, port)
        self._listener.listen()
        self.port: int = self._listener.getsockname()[1]
        self._stop, self._stopped = socket.socketpair()
        self._thread = threading.Thread(target=self._run, name="web", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.close()
        self._thread.join()

    def _run(self) -> None:
        with self._listener, self._stopped, selectors.DefaultSelector() as selector:
            selector.register(self._listener, selectors.EVENT_READ)
            selector.register(self._stopped, selectors.EVENT_READ)
            if all(key.fileobj is self._listener for key, _ in selector.select()):
                asyncio.run(self._serve())

    async def _serve(self) -> None:
        from aiohttp import web

        from wattdb_master.web.routes import make_application

        runner = web.AppRunner(
            make_application(*self._parts),
            # A request's address may hold a token.
            access_log=None,
            handler_cancellation=True,
            shutdown_timeout=_LAST_REQUESTS_S,
        )
        await runner.setup()
        try:
            await web.SockSite(runner, self._listener, ssl_context=self._tls).start()
            self._stopped.setblocking(False)
            await asyncio.get_running_loop().sock_recv(self._stopped, 1)
        finally:
            await runner.cleanup()
