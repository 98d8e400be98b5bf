"""The master's certificate, which renews itself, and those that it gives to nodes."""

import socket
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import grpc
import psutil

from wattdb_common.addresses import MASTER_NAME, NODE_NAME
from wattdb_common.authority import Authority, expiry_of
from wattdb_common.config import MasterConfig
from wattdb_common.directories import write_private
from wattdb_common.rpc.tls import server_credentials

LIFETIME = timedelta(days=730)


class Certificates:
    def __init__(self, config: MasterConfig) -> None:
        self._authority = Authority(config.authority_file or config.data_dir / "authority.pem")
        self._path = config.data_dir / "master.pem"
        self._names = config.tls_names
        self._lock = threading.Lock()
        self.ca = self._authority.ca
        self.ssl_context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        write_private(config.ca_file or config.data_dir / "ca.crt", self.ca.strip())
        self._expires = _now()
        with suppress(OSError, ValueError):
            self._expires = expiry_of(self._path.read_bytes())
        self._renew()

    def grpc_credentials(self) -> grpc.ServerCredentials:
        return server_credentials(self._current)

    def for_node(self) -> bytes:
        return self._authority.issue([NODE_NAME], self._next_expiry())

    def _current(self) -> bytes:
        with self._lock:
            if self._expires - _now() < LIFETIME / 2:
                self._renew()
            return self._pem

    def _renew(self) -> None:
        expires = self._next_expiry()
        self._pem = self._authority.issue([MASTER_NAME, *self._names, *_own_names()], expires)
        self._expires = expires
        write_private(self._path, self._pem.decode().strip())
        self.ssl_context.load_cert_chain(self._path)

    def _next_expiry(self) -> datetime:
        # A master that has booted without the time must not issue what has already expired.
        return max(_now() + LIFETIME, self._expires)


def _own_names() -> list[str]:
    """For browsers and other drivers, which check the address that they were given."""
    host = socket.gethostname()
    addresses = [
        address.address.partition("%")[0]
        for interface in psutil.net_if_addrs().values()
        for address in interface
        if address.family in (socket.AF_INET, socket.AF_INET6)
    ]
    return list(dict.fromkeys(["localhost", host, f"{host}.local", *addresses]))


def _now() -> datetime:
    return datetime.now(UTC)
