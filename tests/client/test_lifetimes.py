"""When the master ends connections and results, with sockets that are real and time that is not."""

import socket
import time
from unittest.mock import Mock

import pytest

from wattdb_common.errors import LimitError, UnavailableError
from wattdb_master.connections import limits
from wattdb_master.connections.registry import Registry
from wattdb_master.connections.tokens import Token

TOKEN = Token("someone", "admin")


def use(registry, key, port):
    return registry.using(key, Mock(peer=lambda: f"ipv4:127.0.0.1:{port}"), TOKEN)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


@pytest.fixture
def session():
    return Mock()


@pytest.fixture
def registry(listener, session, monkeypatch):
    monkeypatch.setattr("wattdb_master.connections.registry._SWEEP_S", 3600)
    registry = Registry(lambda token: session, listener.getsockname()[1])
    yield registry
    registry.close()


@pytest.fixture
def client(listener, registry):
    """A client's connection, and the master's end of its socket."""
    with socket.create_connection(listener.getsockname()):
        accepted, (_, port) = listener.accept()
        with use(registry, None, port) as connection:
            pass
        with use(registry, connection.key, port):
            pass
        with accepted:
            yield connection, accepted


@pytest.mark.parametrize(
    ("idle_s", "socket_closed", "ended"),
    [
        (1, False, False),
        (1, True, True),
        (31 * 60, True, False),  # gRPC has put its idle socket away, and will open another.
        (limits.IDLE_S_MAX + 1, False, True),
        (limits.IDLE_S_MAX + 1, True, True),
    ],
)
def test_a_connection_ends_with_its_client(registry, session, client, idle_s, socket_closed, ended):
    connection, accepted = client
    if socket_closed:
        accepted.close()
    registry.sweep(time.monotonic() + idle_s)
    assert session.close.called == ended
    if ended:
        with pytest.raises(UnavailableError), use(registry, connection.key, 9999):
            pass


def test_a_result_left_unread_is_closed_and_its_reader_told(registry, client):
    connection, _ = client
    result = Mock(__iter__=lambda _: iter(["first", "second"]))
    _, batches = connection.fetch(connection.keep(result), Mock())
    next(batches)
    registry.sweep(time.monotonic() + limits.UNREAD_S_MAX - 60)
    assert not result.close.called
    registry.sweep(time.monotonic() + limits.UNREAD_S_MAX + 1)
    assert result.close.called
    with pytest.raises(LimitError, match="unread"):
        list(batches)


def test_connections_past_the_limit_are_refused_until_one_ends(registry):
    for port in range(limits.CONNECTIONS_MAX):
        with use(registry, None, port) as last:
            pass
    with pytest.raises(LimitError, match="connections"), use(registry, None, 9999):
        pass
    registry.end(last)
    with use(registry, None, 9999) as connection:
        assert connection is not last
