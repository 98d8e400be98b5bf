"""Calls to the master that are not SQL."""

import grpc

from wattdb.urls import split_url
from wattdb_common.proto import flight_pb2
from wattdb_common.rpc import watt_errors

_OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]


def call_action(url: str, name: str, body: bytes) -> bytes:
    """The answer to a Flight action. Raises the WattError that the master raised."""
    address, token = split_url(url)
    with (
        grpc.insecure_channel(address, _OPTIONS) as channel,
        watt_errors(f"the master at {address}"),
    ):
        do_action = channel.unary_stream(
            "/arrow.flight.protocol.FlightService/DoAction",
            flight_pb2.Action.SerializeToString,
            flight_pb2.Result.FromString,
        )
        results = do_action(
            flight_pb2.Action(type=name, body=body), metadata=[("authorization", f"Bearer {token}")]
        )
        return b"".join(result.body for result in results)
