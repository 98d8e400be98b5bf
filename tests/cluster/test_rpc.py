import threading

import grpc
import pytest

from wattdb_common import errors
from wattdb_common.rpc import listen, make_server, open_channel, watt_errors

TOKEN = "the-cluster-token"
KINDS = ["unary_unary", "unary_stream", "stream_unary", "stream_stream"]
ERROR_TYPES = [errors.WattError, *(t for t in vars(errors).values() if isinstance(t, type))][1:]
LONG_STREAMS = 200


@pytest.fixture(scope="module")
def address():
    all_started = threading.Barrier(LONG_STREAMS)

    def answer(request):
        if request.startswith(b"raise "):
            _, name, message = request.decode().split(" ", 2)
            raise getattr(errors, name)(message)
        if request == b"meet":
            all_started.wait(60)
        return request

    methods = {
        "unary_unary": lambda request, _: answer(request),
        "unary_stream": lambda request, _: map(answer, [b"", request]),
        "stream_unary": lambda requests, _: answer(b"".join(requests)),
        "stream_stream": lambda requests, _: map(answer, requests),
    }
    handlers = {
        kind: getattr(grpc, f"{kind}_rpc_method_handler")(method)
        for kind, method in methods.items()
    }
    server = make_server(TOKEN)
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("test", handlers)])
    port = listen(server, "127.0.0.1", 0)
    server.start()
    yield f"127.0.0.1:{port}"
    server.stop(None)


def call(channel, kind, request):
    with channel, watt_errors("the peer"):
        method = getattr(channel, kind)(f"/test/{kind}")
        reply = method(iter([request]) if kind.startswith("stream") else request)
        return b"".join(reply) if kind.endswith("stream") else reply


@pytest.mark.parametrize("kind", KINDS)
def test_only_the_right_token_is_answered(address, kind):
    assert call(open_channel(address, TOKEN), kind, b"hello") == b"hello"
    without_token = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
    for channel in (open_channel(address, "another-token"), without_token):
        with pytest.raises(errors.ForbiddenError, match="the peer refused the cluster token"):
            call(channel, kind, b"hello")


@pytest.mark.parametrize("kind", KINDS)
def test_errors_keep_their_type_and_words(address, kind):
    for error_type in ERROR_TYPES:
        with pytest.raises(errors.WattError) as raised:
            call(open_channel(address, TOKEN), kind, f"raise {error_type.__name__} så 5%".encode())
        assert (raised.type, str(raised.value)) == (error_type, "så 5%")


def test_a_huge_error_is_cut_short_and_not_lost(address):
    request = ("raise ConstraintError " + "€" * 100_000).encode()
    with pytest.raises(errors.ConstraintError, match=r"^€+$"):
        call(open_channel(address, TOKEN), "unary_unary", request)


def test_large_messages_pass(address):
    message = bytes(40_000_000)
    assert call(open_channel(address, TOKEN), "unary_unary", message) == message


def test_streams_that_wait_on_each_other_all_get_a_thread(address):
    with open_channel(address, TOKEN) as channel:
        streams = [channel.unary_stream("/test/unary_stream")(b"meet") for _ in range(LONG_STREAMS)]
        assert {b"".join(stream) for stream in streams} == {b"meet"}


def test_a_stopped_peer_is_unavailable():
    server = make_server(TOKEN)
    port = listen(server, "127.0.0.1", 0)
    server.start()
    server.stop(None).wait()
    with pytest.raises(errors.UnavailableError, match="the peer cannot be reached"):
        call(open_channel(f"127.0.0.1:{port}", TOKEN), "unary_unary", b"")


def test_a_port_in_use_is_named(address):
    port = int(address.rpartition(":")[2])
    with pytest.raises(errors.InvalidError, match=f"port {port} is already in use"):
        listen(make_server(TOKEN), "127.0.0.1", port)
