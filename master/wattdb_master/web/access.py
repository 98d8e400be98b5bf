"""What happens to every request: its token is checked, and its errors become one line of JSON."""

import logging

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from wattdb_common import errors
from wattdb_master.connections.tokens import Token, Tokens

_log = logging.getLogger(__name__)

TOKEN = web.RequestKey("token", Token)
CHALLENGE = {"WWW-Authenticate": "Bearer"}

# The page's own code is the same everywhere, and says nothing of this cluster.
_OPEN_ROUTES = ("page", "static", "plotly", "health")
_STATUSES: dict[type[errors.WattError], int] = {
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.LimitError: 429,
    errors.UnavailableError: 503,
}
_HEADERS = {
    # Plotly styles its charts inline.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Server": "WattDB",
}


def guard(tokens: Tokens) -> Middleware:
    """No cookie is involved, so no other site can make a browser act with the token."""

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            secret = request.query.get("token", "")
        if token := tokens.identify(secret):
            request[TOKEN] = token
        elif request.match_info.route.name not in _OPEN_ROUTES:
            message = "the token is wrong or missing; `wattdb url --for web` prints the right one"
            return web.json_response({"error": message}, status=401, headers=CHALLENGE)
        try:
            return await handler(request)
        except errors.WattError as error:
            return web.json_response({"error": str(error)}, status=_STATUSES.get(type(error), 400))
        except web.HTTPException as error:
            return web.json_response({"error": error.text}, status=error.status)
        except Exception:
            _log.exception("a web request failed")
            return web.json_response({"error": "internal error, see the master's log"}, status=500)

    return guarded


def require_admin(request: web.Request) -> None:
    if request[TOKEN].role != "admin":
        raise errors.ForbiddenError(f"this needs an admin token, not a {request[TOKEN].role} one")


async def add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    is_code = isinstance(response, web.FileResponse) and response.status != 401
    response.headers["Cache-Control"] = "no-cache" if is_code else "no-store"
