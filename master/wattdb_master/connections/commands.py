"""Flight SQL's messages travel inside Flight's, each wrapped with the name of its type."""

from google.protobuf.any_pb2 import Any as Wrapped
from google.protobuf.message import Message

from wattdb_common.errors import InvalidError, UnsupportedError
from wattdb_common.proto import flight_sql_pb2

_TYPES: dict[str, type[Message]] = {
    descriptor.full_name: getattr(flight_sql_pb2, name)
    for name, descriptor in flight_sql_pb2.DESCRIPTOR.message_types_by_name.items()
}


def wrap(message: Message) -> bytes:
    wrapped = Wrapped()
    wrapped.Pack(message)
    return wrapped.SerializeToString()


def unwrap(data: bytes) -> Message:
    wrapped = Wrapped.FromString(data)
    if wrapped.TypeName() not in _TYPES:
        raise UnsupportedError(f"WattDB does not serve {wrapped.TypeName() or 'an empty command'}")
    return _TYPES[wrapped.TypeName()].FromString(wrapped.value)


def unwrap_as[M: Message](expected: type[M], data: bytes) -> M:
    message = unwrap(data)
    if not isinstance(message, expected):
        raise misplaced(message)
    return message


def misplaced(message: Message) -> InvalidError:
    return InvalidError(f"{type(message).__name__} does not belong in this call")
