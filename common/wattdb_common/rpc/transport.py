"""The only place where gRPC servers and channels are made."""

import grpc

from wattdb_common.addresses import NODE_NAME, claim_port, join_address
from wattdb_common.rpc.interceptors import CheckToken, ReportErrors, ShowToken
from wattdb_common.rpc.rows import FrameRows
from wattdb_common.rpc.tls import secure_channel
from wattdb_common.thread_pool import ThreadPool

MESSAGE_BYTES_MAX = 256 * 2**20

# A stream holds its thread until it ends, and streams wait on each other, so a call past this
# many is refused rather than queued. Threads are started only as they are needed.
CALLS_MAX = 2048

_SHARED_OPTIONS = [
    ("grpc.max_send_message_length", MESSAGE_BYTES_MAX),
    ("grpc.max_receive_message_length", MESSAGE_BYTES_MAX),
    # A peer that falls silent ends its calls within 15 s. Idle connections are not pinged.
    ("grpc.keepalive_time_ms", 5000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.enable_channelz", 0),
]
_SERVER_OPTIONS = [
    *_SHARED_OPTIONS,
    ("grpc.http2.max_ping_strikes", 0),
    ("grpc.so_reuseport", 0),
]
_CHANNEL_OPTIONS: list[tuple[str, object]] = [
    *_SHARED_OPTIONS,
    # Left alone, the back-off grows to two minutes while a node sleeps.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_retries", 0),
    # The reader of a stream receives its messages itself, which saves a thread and a hand-over.
    ("SingleThreadedUnaryStream", 1),
    ("grpc.enable_http_proxy", 0),
]


_ca: str | None = None


def trust(ca: str | None) -> None:
    """From now on, this process's channels reach only peers whom that authority vouches for."""
    global _ca
    _ca = ca


def make_server(token: str) -> grpc.Server:
    """A server that answers only callers with `token`. Its handlers may raise WattErrors."""
    return grpc.server(
        ThreadPool(CALLS_MAX, "rpc"),
        interceptors=[CheckToken(token), ReportErrors(), FrameRows()],
        options=_SERVER_OPTIONS,
        maximum_concurrent_rpcs=CALLS_MAX,
    )


def listen(
    server: grpc.Server, host: str, port: int, tls: grpc.ServerCredentials | None = None
) -> int:
    """Bind `server`, and return the port, which is a free one if `port` is 0."""
    # gRPC would not say why it cannot bind.
    claim_port(host, port).close()
    address = join_address(host, port)
    return int(server.add_secure_port(address, tls) if tls else server.add_insecure_port(address))


def open_channel(address: str, token: str, peer_name: str = NODE_NAME) -> grpc.Channel:
    """A channel that shows `token` on every call. It connects when first used."""
    if _ca:
        channel = secure_channel(address, _ca, peer_name, _CHANNEL_OPTIONS)
    else:
        channel = grpc.insecure_channel(address, options=_CHANNEL_OPTIONS)
    return grpc.intercept_channel(channel, ShowToken(token))
