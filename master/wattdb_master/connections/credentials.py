"""What a call's headers say: the token, and the connection that it belongs to.

The master names a connection in its first answer, both in a new bearer token, which ADBC sends
from then on, and in a cookie, which JDBC does.
"""

import base64
import binascii
import hmac
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

Headers = Sequence[tuple[str, Any]]

_COOKIE = "arrow_flight_session_id="
_SEPARATOR = "~"


def shows_token(headers: Headers, token: str) -> bool:
    """Whether the token is there, as a bearer token or as any user's password."""
    scheme, _, shown = dict(headers).get("authorization", "").partition(" ")
    secret = b""
    if scheme.lower() == "bearer":
        secret = shown.encode()
    elif scheme.lower() == "basic":
        with suppress(binascii.Error):
            # The Go client leaves the padding out.
            secret = base64.b64decode(shown + "==").partition(b":")[2]
    expected = token.encode()
    return hmac.compare_digest(secret, expected) or hmac.compare_digest(
        secret.rpartition(_SEPARATOR.encode())[0], expected
    )


def connection_key(headers: Headers, token: str) -> str | None:
    """The connection named by headers that show the token."""
    for name, value in headers:
        if name == "authorization" and (key := value.partition(token + _SEPARATOR)[2]):
            return str(key)
        if name == "cookie" and _COOKIE in value:
            return str(value.partition(_COOKIE)[2].partition(";")[0])
    return None


def naming_headers(token: str, key: str) -> Headers:
    return [("authorization", f"Bearer {token}{_SEPARATOR}{key}"), ("set-cookie", _COOKIE + key)]
