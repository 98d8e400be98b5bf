"""The addresses on the web port. Whatever takes a lock runs off the event loop's thread."""

import logging
from asyncio import to_thread
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args

from aiohttp import web
from prometheus_client.exposition import choose_encoder

from wattdb_common.errors import InvalidError, NotFoundError
from wattdb_master.cluster.cluster import Cluster
from wattdb_master.connections import limits
from wattdb_master.connections.connection import checked_sql
from wattdb_master.connections.tokens import Tokens
from wattdb_master.database import Database
from wattdb_master.energy.messages import Pin
from wattdb_master.execution.statement import Statement
from wattdb_master.monitoring.monitor import Monitor
from wattdb_master.monitoring.timeline import STEPS_S
from wattdb_master.web import access, views
from wattdb_master.web.sql_box import SqlBox

_STATIC = Path(__file__).with_name("static")


def make_application(
    tokens: Tokens, cluster: Cluster, database: Database, monitor: Monitor
) -> web.Application:
    # It would quote a malformed request, token and all. Our own failures are logged elsewhere.
    logging.getLogger("aiohttp.server").disabled = True
    api = _Api(tokens, cluster, database, monitor)
    application = web.Application(
        middlewares=[access.guard(tokens)], client_max_size=limits.STATEMENT_BYTES_MAX
    )
    application.on_response_prepare.append(access.add_headers)
    application.add_routes(
        [
            web.get("/", _page, name="page"),
            web.get("/plotly.js", _plotly, name="plotly"),
            web.static("/static", _STATIC, name="static"),
            web.get("/healthz", _health, name="health"),
            web.get("/metrics", api.metrics),
            web.get("/api/cluster", api.cluster),
            web.get("/api/timeline", api.timeline),
            web.get("/api/tables", api.tables),
            web.get("/api/queries", api.queries),
            web.get(r"/api/queries/{id:[0-9]{1,18}}", api.query),
            web.post(r"/api/queries/{id:[0-9]{1,18}}/cancel", api.cancel),
            web.post(f"/api/nodes/{{name}}/{{pin:{'|'.join(get_args(Pin))}}}", api.pin),
            web.post("/api/sql", api.sql),
        ]
    )
    return application


async def _page(request: web.Request) -> web.Response:
    """With no token, the same empty page: it has kept one from earlier, or else asks for one."""
    page = (_STATIC / "index.html").read_text("utf-8")
    if access.TOKEN in request:
        return web.Response(text=page, content_type="text/html")
    return web.Response(text=page, content_type="text/html", status=401, headers=access.CHALLENGE)


async def _plotly(_request: web.Request) -> web.FileResponse:
    package = find_spec("plotly")
    assert package is not None
    return web.FileResponse(Path(str(package.origin)).with_name("package_data") / "plotly.min.js")


async def _health(_request: web.Request) -> web.Response:
    return web.Response(text="ok\n")


class _Api:
    def __init__(
        self, tokens: Tokens, cluster: Cluster, database: Database, monitor: Monitor
    ) -> None:
        self._cluster = cluster
        self._database = database
        self._monitor = monitor
        self._sql_box = SqlBox(database, tokens)

    async def metrics(self, request: web.Request) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        body = await to_thread(encode, self._monitor.metrics)
        return web.Response(body=body, headers={"Content-Type": content_type})

    async def cluster(self, request: web.Request) -> web.Response:
        view = await to_thread(
            views.cluster, self._cluster, self._monitor.ledger, self._database.history
        )
        return web.json_response(view | {"role": request[access.TOKEN].role})

    async def timeline(self, request: web.Request) -> web.Response:
        spans = {str(span_s): span_s for span_s in STEPS_S}
        span_s = spans.get(request.query.get("seconds", ""))
        if span_s is None:
            raise InvalidError(f"seconds is one of {', '.join(spans)}")
        return await _answer(views.timeline, self._cluster, self._monitor.timeline, span_s)

    async def tables(self, _request: web.Request) -> web.Response:
        return await _answer(views.tables, self._database.store)

    async def queries(self, request: web.Request) -> web.Response:
        return await _answer(views.queries, self._database.history, request.query.get("find", ""))

    async def query(self, request: web.Request) -> web.Response:
        return await _answer(views.query, self._statement(request))

    async def cancel(self, request: web.Request) -> web.Response:
        access.require_admin(request)
        return await _answer(self._statement(request).cancellation.cancel)

    async def pin(self, request: web.Request) -> web.Response:
        access.require_admin(request)
        return await _answer(self._cluster.pin, **request.match_info, wait=False)

    async def sql(self, request: web.Request) -> web.Response:
        try:
            text = checked_sql((await request.read()).decode())
        except UnicodeDecodeError:
            raise InvalidError("the statement is not UTF-8") from None
        return web.json_response(await self._sql_box.run(text, request[access.TOKEN]))

    def _statement(self, request: web.Request) -> Statement:
        statement = self._database.history.find(int(request.match_info["id"]))
        if statement is None:
            raise NotFoundError(f"query {request.match_info['id']} is not in the history")
        return statement


async def _answer(function: Any, /, *arguments: Any, **keywords: Any) -> web.Response:
    return web.json_response(await to_thread(function, *arguments, **keywords))
