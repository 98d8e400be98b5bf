"""A cluster's URL: its Flight address and its token, as in grpc://127.0.0.1:7439?token=SECRET."""

from urllib.parse import parse_qs, urlencode, urlsplit

from wattdb_common.addresses import join_address
from wattdb_common.errors import InvalidError


def make_url(host: str, port: int, token: str) -> str:
    return f"grpc://{join_address(host, port)}?{urlencode({'token': token})}"


def split_url(url: str) -> tuple[str, str]:
    """The address, as HOST:PORT, and the token."""
    try:
        parts = urlsplit(url.strip())
        tokens = parse_qs(parts.query).get("token", [""])
        if parts.scheme in ("grpc", "grpc+tcp") and parts.hostname and parts.port and tokens[0]:
            return join_address(parts.hostname, parts.port), tokens[0]
    except ValueError:
        pass
    # The URL is not repeated, since it may hold a token.
    raise InvalidError("a URL must look like grpc://HOST:PORT?token=TOKEN; `wattdb url` prints it")
