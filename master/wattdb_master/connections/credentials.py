"""What a call's headers say: the token, and the connection that it belongs to.

The master names a connection in its first answer, both in a new bearer token, which ADBC sends
from then on, and in a cookie, which JDBC does.
"""

import base64
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

Headers = Sequence[tuple[str, Any]]

_COOKIE = "arrow_flight_session_id="
_SEPARATOR = "~"


def shown_secret(headers: Headers) -> str:
    """The bearer token, or any user's password. Empty if there is neither."""
    return _authorization(headers).partition(_SEPARATOR)[0]


def connection_key(headers: Headers) -> str | None:
    if key := _authorization(headers).partition(_SEPARATOR)[2]:
        return key
    for name, value in headers:
        if name == "cookie" and _COOKIE in value:
            return str(value.partition(_COOKIE)[2].partition(";")[0])
    return None


def naming_headers(secret: str, key: str) -> Headers:
    return [("authorization", f"Bearer {secret}{_SEPARATOR}{key}"), ("set-cookie", _COOKIE + key)]


def _authorization(headers: Headers) -> str:
    scheme, _, shown = dict(headers).get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            # The Go client leaves the padding out.
            return base64.b64decode(shown + "==").partition(b":")[2].decode()
    return str(shown) if scheme.lower() == "bearer" else ""
