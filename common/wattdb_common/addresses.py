"""Hosts and ports."""

import errno
import ipaddress
import socket

from wattdb_common.errors import InvalidError

# The names in certificates.
MASTER_NAME = "wattdb-master"
NODE_NAME = "wattdb-node"


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal():
        raise InvalidError(f"{address!r} is not an address, such as 127.0.0.1:7440")
    return host.strip("[]"), int(port)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def address_family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def claim_port(host: str, port: int, kind: int = socket.SOCK_STREAM) -> socket.socket:
    """A socket bound to the port, or an error that says why there can be none."""
    claim = socket.socket(address_family(host), kind)
    if kind == socket.SOCK_STREAM:
        claim.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        claim.bind((host, port))
    except OSError as error:
        claim.close()
        if error.errno == errno.EADDRINUSE:
            raise InvalidError(f"port {port} is already in use on {host}") from None
        raise InvalidError(
            f"cannot listen on {join_address(host, port)}: {error.strerror}"
        ) from None
    return claim
