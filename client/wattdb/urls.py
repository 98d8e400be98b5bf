"""A cluster's URL: its Flight address and its token, as in grpc://127.0.0.1:7439?token=SECRET.

With TLS it also holds the certificate to trust: grpc+tls://10.0.0.1:7439?token=SECRET&ca=MIIB...
"""

import base64
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlencode, urlsplit

from wattdb_common.addresses import join_address
from wattdb_common.errors import InvalidError

_SCHEMES = {"grpc": False, "grpc+tcp": False, "grpc+tls": True}


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int
    token: str = field(repr=False)
    encrypted: bool = False
    ca: str = ""
    """In PEM. Without it, TLS trusts the system's authorities, as for a proxy."""

    @property
    def address(self) -> str:
        return join_address(self.host, self.port)

    @property
    def scheme(self) -> str:
        return "grpc+tls" if self.encrypted else "grpc"

    @property
    def url(self) -> str:
        query = {"token": self.token}
        if self.ca:
            import ssl

            der = ssl.PEM_cert_to_DER_cert(self.ca)
            query["ca"] = base64.urlsafe_b64encode(der).decode().rstrip("=")
        return f"{self.scheme}://{self.address}?{urlencode(query)}"


def make_url(host: str, port: int, token: str, ca: str = "") -> str:
    return Endpoint(host, port, token, bool(ca), ca).url


def parse_url(url: str) -> Endpoint:
    try:
        parts = urlsplit(url.strip())
        query = {key: values[0] for key, values in parse_qs(parts.query).items()}
        token, encrypted = query["token"], _SCHEMES[parts.scheme]
        if parts.hostname and parts.port and token.isascii() and token.isprintable():
            ca = _read_ca(query["ca"], encrypted) if "ca" in query else ""
            return Endpoint(parts.hostname, parts.port, token, encrypted, ca)
    except KeyError, ValueError:
        pass
    # The URL is not repeated, since it may hold a token.
    raise InvalidError("a URL must look like grpc://HOST:PORT?token=TOKEN; `wattdb url` prints it")


def _read_ca(text: str, encrypted: bool) -> str:
    import ssl  # Slow to import, and a local cluster does without.

    if not encrypted:
        raise InvalidError("a URL with a certificate must begin with grpc+tls://")
    try:
        der = base64.urlsafe_b64decode(text + "==")
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=der)
    except ValueError, ssl.SSLError:
        raise InvalidError(
            "the certificate in the URL is damaged: was the URL cut short?"
        ) from None
    return ssl.DER_cert_to_PEM_cert(der)
