"""A WattError crosses gRPC as a status, and comes out as the same type."""

from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from wattdb_common import errors
from wattdb_common.errors import WattError

_CODES: dict[type[WattError], grpc.StatusCode] = {
    errors.InvalidError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.NotFoundError: grpc.StatusCode.NOT_FOUND,
    errors.AlreadyExistsError: grpc.StatusCode.ALREADY_EXISTS,
    errors.ForbiddenError: grpc.StatusCode.PERMISSION_DENIED,
    errors.UnsupportedError: grpc.StatusCode.UNIMPLEMENTED,
    errors.ConstraintError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.ConflictError: grpc.StatusCode.ABORTED,
    errors.LimitError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.CancelledError: grpc.StatusCode.CANCELLED,
    errors.TimedOutError: grpc.StatusCode.DEADLINE_EXCEEDED,
    errors.UnavailableError: grpc.StatusCode.UNAVAILABLE,
}
_TYPES = {code: error_type for error_type, code in _CODES.items()}

# Marks a status that a handler chose, as against one that gRPC made up about the connection.
_RAISED_BY_HANDLER = ("wattdb-error", "1")

# A status travels in a trailer, percent-encoded, and gRPC drops trailers past 8 KiB.
_DETAILS_BYTES_MAX = 2000


def abort(context: grpc.ServicerContext, error: WattError) -> None:
    """End the call that is being served with `error`. Raises."""
    code = next((_CODES[t] for t in type(error).__mro__ if t in _CODES), grpc.StatusCode.INTERNAL)
    context.set_trailing_metadata([_RAISED_BY_HANDLER])
    context.abort(code, str(error).encode()[:_DETAILS_BYTES_MAX].decode(errors="ignore"))


def from_rpc_error(error: grpc.RpcError, peer: str) -> WattError:
    """What the peer raised, or else what went wrong on the way to it."""
    code, details = error.code(), error.details()
    if _RAISED_BY_HANDLER in (error.trailing_metadata() or ()):
        return _TYPES.get(code, WattError)(details)
    match code:
        case grpc.StatusCode.UNAUTHENTICATED:
            return errors.ForbiddenError(f"{peer} refused the cluster token")
        case grpc.StatusCode.UNAVAILABLE if "CERTIFICATE_VERIFY_FAILED" in details:
            return errors.UnavailableError(
                f"{peer} has a certificate that is another cluster's, or out of date by this clock"
            )
        case grpc.StatusCode.UNAVAILABLE if "WRONG_VERSION_NUMBER" in details:
            return errors.UnavailableError(f"{peer} does not use TLS")
        case grpc.StatusCode.UNAVAILABLE:
            return errors.UnavailableError(f"{peer} cannot be reached")
        case grpc.StatusCode.DEADLINE_EXCEEDED:
            return errors.UnavailableError(f"{peer} did not answer in time")
        case grpc.StatusCode.CANCELLED:
            return errors.CancelledError(f"the call to {peer} was cancelled")
    return _TYPES.get(code, WattError)(f"{peer}: {details}")


@contextmanager
def watt_errors(peer: str) -> Iterator[None]:
    """Raise a WattError for any failed call to `peer` inside the block."""
    try:
        yield
    except grpc.RpcError as error:
        raise from_rpc_error(error, peer) from None
