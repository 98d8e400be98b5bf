"""The calls that stream rows.

Protobuf copies a `bytes` field three times to send it and twice to receive it, which costs more
than the sockets do. So a message that holds only rows is framed here instead. It is
still a valid message of its type.
"""

from typing import Any

import grpc
from google.protobuf.message import Message

from wattdb_common.proto import storage_pb2_grpc, worker_pb2_grpc
from wattdb_common.proto.storage_pb2 import BuildStep, Built, CatalogChange, Done
from wattdb_common.proto.worker_pb2 import Output, PipeName, Task

_LENGTH_DELIMITED = 2
_HEAD_BYTES = 8


def field_head(number: int, size_bytes: int) -> bytes:
    """What comes before the value of a `bytes` field. Its length always takes five bytes."""
    tag = number << 3 | _LENGTH_DELIMITED
    return _varint(tag, 1 if tag < 0x80 else 2) + _varint(size_bytes, 5)


def _varint(number: int, width: int) -> bytes:
    return bytes(number >> 7 * at & 0x7F | 0x80 * (at < width - 1) for at in range(width))


class RowsCodec[Kind: Message]:
    """For a type whose `arrow` field is one of a oneof."""

    def __init__(self, kind: type[Kind]) -> None:
        self._kind = kind
        self._number = kind.DESCRIPTOR.fields_by_name["arrow"].number
        # An empty value, which the real one replaces, pads the head so that the rows are aligned.
        self._padding = field_head(self._number, 0)[:1] + b"\0"

    def frame(self, pieces: list[Any]) -> bytes:
        head = field_head(self._number, sum(map(len, pieces)))
        return b"".join([self._padding, head, *pieces])

    def serialize(self, message: Kind | bytes) -> bytes:
        return message if isinstance(message, bytes) else message.SerializeToString()

    def parse(self, wire: bytes) -> Kind | memoryview:
        if wire.startswith(self._padding):
            return memoryview(wire)[_HEAD_BYTES:]
        message: Any = self._kind.FromString(wire)
        return memoryview(message.arrow) if message.HasField("arrow") else message


OUTPUT = RowsCodec(Output)
BUILD_STEP = RowsCodec(BuildStep)

_RUN, _PULL, _BUILD = "/wattdb.Worker/Run", "/wattdb.Worker/Pull", "/wattdb.Storage/Build"
_WRITE_CATALOG = "/wattdb.Storage/WriteCatalog"


class WorkerStub(worker_pb2_grpc.WorkerStub):
    def __init__(self, channel: grpc.Channel) -> None:
        super().__init__(channel)
        self.Run = channel.unary_stream(_RUN, Task.SerializeToString, OUTPUT.parse)
        self.Pull = channel.unary_stream(_PULL, PipeName.SerializeToString, OUTPUT.parse)


class StorageStub(storage_pb2_grpc.StorageStub):
    def __init__(self, channel: grpc.Channel) -> None:
        super().__init__(channel)
        self.Build = channel.stream_unary(_BUILD, BUILD_STEP.serialize, Built.FromString)
        # On the wire this is a stream of one message, but gRPC starts no thread to send it.
        self.WriteCatalogOnce = channel.unary_unary(
            _WRITE_CATALOG, CatalogChange.SerializeToString, Done.FromString
        )


class FrameRows(grpc.ServerInterceptor):
    def intercept_service(self, continuation: Any, details: Any) -> Any:
        handler = continuation(details)
        if handler and details.method in (_RUN, _PULL):
            return handler._replace(response_serializer=OUTPUT.serialize)
        if handler and details.method == _BUILD:
            return handler._replace(request_deserializer=BUILD_STEP.parse)
        return handler
