"""What happens on every call: the token is shown and checked, and errors become statuses."""

import hmac
from collections.abc import Callable, Iterator
from typing import Any

import grpc

from wattdb_common.errors import WattError
from wattdb_common.rpc.status import abort

_TOKEN_KEY = "wattdb-token"

_Method = Callable[[Any, grpc.ServicerContext], Any]


class ShowToken(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    def __init__(self, token: str) -> None:
        self._entry = (_TOKEN_KEY, token)

    def _intercept(self, continuation: Any, details: Any, request: Any) -> Any:
        metadata = (*(details.metadata or ()), self._entry)
        return continuation(details._replace(metadata=metadata), request)

    intercept_unary_unary = intercept_unary_stream = _intercept
    intercept_stream_unary = intercept_stream_stream = _intercept


class CheckToken(grpc.ServerInterceptor):
    """Refuses a call before any of its messages is read."""

    def __init__(self, token: str) -> None:
        self._token = token.encode()

    def intercept_service(self, continuation: Any, details: Any) -> Any:
        shown = dict(details.invocation_metadata).get(_TOKEN_KEY, "")
        if hmac.compare_digest(shown.encode(), self._token):
            return continuation(details)
        return grpc.stream_unary_rpc_method_handler(_refuse)


class ReportErrors(grpc.ServerInterceptor):
    def intercept_service(self, continuation: Any, details: Any) -> Any:
        handler = continuation(details)
        if handler is None:
            return None
        kind = "_".join(
            "stream" if streaming else "unary"
            for streaming in (handler.request_streaming, handler.response_streaming)
        )
        guard = _guard_stream if handler.response_streaming else _guard_reply
        return handler._replace(**{kind: guard(getattr(handler, kind))})


def _refuse(_requests: Any, context: grpc.ServicerContext) -> None:
    context.abort(grpc.StatusCode.UNAUTHENTICATED, "wrong or missing cluster token")


def _guard_reply(method: _Method) -> _Method:
    def guarded(request: Any, context: grpc.ServicerContext) -> Any:
        try:
            return method(request, context)
        except WattError as error:
            abort(context, error)

    return guarded


def _guard_stream(method: _Method) -> _Method:
    def guarded(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
        try:
            yield from method(request, context)
        except WattError as error:
            abort(context, error)

    return guarded
