"""Calls to the master that are not SQL."""

import grpc

from wattdb.urls import Endpoint, parse_url
from wattdb_common.addresses import MASTER_NAME
from wattdb_common.proto import flight_pb2
from wattdb_common.rpc import watt_errors
from wattdb_common.rpc.tls import secure_channel

_OPTIONS: list[tuple[str, object]] = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),
    # A master that falls silent in mid-call is given up within 40 s.
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
]


def call_action(url: str, name: str, body: bytes) -> bytes:
    """The answer to a Flight action. Raises the WattError that the master raised."""
    endpoint = parse_url(url)
    with _open_channel(endpoint) as channel, watt_errors(f"the master at {endpoint.address}"):
        do_action = channel.unary_stream(
            "/arrow.flight.protocol.FlightService/DoAction",
            flight_pb2.Action.SerializeToString,
            flight_pb2.Result.FromString,
        )
        results = do_action(
            flight_pb2.Action(type=name, body=body),
            metadata=[("authorization", f"Bearer {endpoint.token}")],
        )
        return b"".join(result.body for result in results)


def _open_channel(endpoint: Endpoint) -> grpc.Channel:
    if endpoint.ca:
        return secure_channel(endpoint.address, endpoint.ca, MASTER_NAME, _OPTIONS)
    if endpoint.encrypted:
        return grpc.secure_channel(endpoint.address, grpc.ssl_channel_credentials(), _OPTIONS)
    return grpc.insecure_channel(endpoint.address, _OPTIONS)
