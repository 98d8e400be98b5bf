"""gRPC between the processes of one cluster. Every call carries the cluster's token."""

from wattdb_common.rpc.status import from_rpc_error, watt_errors
from wattdb_common.rpc.transport import MESSAGE_BYTES_MAX, listen, make_server, open_channel, trust

__all__ = [
    "MESSAGE_BYTES_MAX",
    "from_rpc_error",
    "listen",
    "make_server",
    "open_channel",
    "trust",
    "watt_errors",
]
