"""The client port.

Flight is served with grpcio, not pyarrow.flight, which can say "invalid argument" or "not found"
only with a Python traceback attached, and does not report a cancelled call.
"""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import grpc
from google.protobuf.message import DecodeError
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from wattdb_common.errors import ForbiddenError, InvalidError, UnsupportedError, WattError
from wattdb_common.proto import flight_pb2 as flight
from wattdb_common.rpc import listen
from wattdb_common.rpc.status import abort
from wattdb_common.thread_pool import ThreadPool
from wattdb_master.connections import credentials, limits, queries, uploads
from wattdb_master.connections.actions import ACTIONS
from wattdb_master.connections.connection import Connection
from wattdb_master.connections.registry import Registry
from wattdb_master.connections.tokens import Token, TokenRole, Tokens

if TYPE_CHECKING:
    from wattdb_master.database import Database
    from wattdb_master.session import Session

_log = logging.getLogger(__name__)

type _Call = grpc.ServicerContext

_SERVICE = "arrow.flight.protocol.FlightService"
_HEALTH_CHECK = f"/{health.SERVICE_NAME}/Check"
_CLOSE_SESSION = "CloseSession"
_REFUSAL = "the token is wrong, missing or revoked; `wattdb url` prints the right one"
_OPTIONS = [
    ("grpc.max_receive_message_length", limits.MESSAGE_BYTES_MAX),
    # A client whose machine falls silent is given up within two minutes.
    ("grpc.keepalive_time_ms", 60_000),
    ("grpc.keepalive_timeout_ms", 60_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.max_ping_strikes", 0),
    ("grpc.so_reuseport", 0),
    ("grpc.enable_channelz", 0),
]


class Server:
    """Serves Flight SQL to clients that show one of `tokens`, from now until it is closed.

    `actions` are further Flight actions, which need no session. They are told the caller's role.
    """

    def __init__(
        self,
        database: Database,
        host: str,
        port: int,
        tokens: Tokens,
        actions: Mapping[str, Callable[[bytes, TokenRole], bytes]],
        tls: grpc.ServerCredentials | None = None,
    ) -> None:
        self._database = database
        self._tokens = tokens
        self._actions = actions
        self._server = grpc.server(
            ThreadPool(limits.CALLS_MAX, "client"),
            handlers=[grpc.method_handlers_generic_handler(_SERVICE, self._methods())],
            interceptors=[_CheckToken(tokens)],
            options=_OPTIONS,
            maximum_concurrent_rpcs=limits.CALLS_MAX,
        )
        servicer = health.HealthServicer()
        servicer.set(_SERVICE, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(servicer, self._server)
        self.port = listen(self._server, host, port, tls)
        self.connections = Registry(self._open_session, self.port)
        tokens.on_revoke.append(self.connections.end_all_of)
        self._server.start()

    def close(self) -> None:
        self._server.stop(grace=None).wait()
        self.connections.close()

    def _methods(self) -> dict[str, grpc.RpcMethodHandler]:
        def method(kind: Any, serve: Any, request: Any, response: Any) -> Any:
            return kind(serve, request.FromString, response and response.SerializeToString)

        unary = grpc.unary_unary_rpc_method_handler
        download = grpc.unary_stream_rpc_method_handler
        upload = grpc.stream_stream_rpc_method_handler
        descriptor = flight.FlightDescriptor
        return {
            "Handshake": method(
                upload, self._handshake, flight.HandshakeRequest, flight.HandshakeResponse
            ),
            "GetFlightInfo": method(unary, self._get_flight_info, descriptor, flight.FlightInfo),
            "GetSchema": method(unary, self._get_schema, descriptor, flight.SchemaResult),
            "DoGet": method(download, self._do_get, flight.Ticket, None),
            "DoPut": method(upload, self._do_put, flight.FlightData, flight.PutResult),
            "DoAction": method(download, self._do_action, flight.Action, flight.Result),
            "ListActions": method(download, self._list_actions, flight.Empty, flight.ActionType),
        }

    def _open_session(self, token: Token) -> Session:
        return self._database.connect(read_only=token.role == "read-only")

    def _token_of(self, call: _Call) -> Token:
        token = self._tokens.identify(credentials.shown_secret(call.invocation_metadata()))
        if token is None:
            raise ForbiddenError(_REFUSAL)
        return token

    @contextmanager
    def _connection(self, call: _Call) -> Iterator[Connection]:
        headers = call.invocation_metadata()
        key = credentials.connection_key(headers)
        with self.connections.using(key, call, self._token_of(call)) as connection:
            # A revocation from now on finds this call, and one a moment ago must not be missed.
            self._token_of(call)
            if key is None:
                secret = credentials.shown_secret(headers)
                call.send_initial_metadata(credentials.naming_headers(secret, connection.key))
            yield connection

    def _handshake(self, _requests: Any, call: _Call) -> Iterator[flight.HandshakeResponse]:
        with _reporting_errors(call), self._connection(call):
            yield flight.HandshakeResponse()

    def _get_flight_info(self, descriptor: flight.FlightDescriptor, call: _Call) -> Any:
        with _reporting_errors(call), self._connection(call) as connection:
            return queries.get_flight_info(connection, call, descriptor)

    def _get_schema(self, descriptor: flight.FlightDescriptor, call: _Call) -> Any:
        with _reporting_errors(call), self._connection(call) as connection:
            return queries.get_schema(connection, call, descriptor)

    def _do_get(self, ticket: flight.Ticket, call: _Call) -> Iterator[bytes]:
        with _reporting_errors(call), self._connection(call) as connection:
            yield from queries.do_get(connection, call, ticket)

    def _do_put(self, requests: Any, call: _Call) -> Iterator[flight.PutResult]:
        with _reporting_errors(call), self._connection(call) as connection:
            yield from uploads.do_put(connection, call, requests)

    def _do_action(self, action: flight.Action, call: _Call) -> Iterator[flight.Result]:
        body: bytes | None
        with _reporting_errors(call):
            if action.type in self._actions:
                body = self._actions[action.type](action.body, self._token_of(call).role)
            elif action.type in ACTIONS:
                with self._connection(call) as connection:
                    body = ACTIONS[action.type](connection, call, action.body)
            elif action.type == _CLOSE_SESSION:
                with self._connection(call) as connection:
                    self.connections.end(connection)
                closed = flight.CloseSessionResult(status=flight.CloseSessionResult.CLOSED)
                body = closed.SerializeToString()
            else:
                raise UnsupportedError(f"WattDB has no action {action.type!r}")
        if body is not None:
            yield flight.Result(body=body)

    def _list_actions(self, _request: flight.Empty, _call: _Call) -> Iterator[flight.ActionType]:
        for name in (*ACTIONS, _CLOSE_SESSION, *self._actions):
            yield flight.ActionType(type=name)


class _CheckToken(grpc.ServerInterceptor):
    """Refuses a call before any of its messages is read."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens

    def intercept_service(self, continuation: Any, details: Any) -> Any:
        secret = credentials.shown_secret(details.invocation_metadata)
        if details.method == _HEALTH_CHECK or self._tokens.identify(secret):
            return continuation(details)
        return grpc.stream_unary_rpc_method_handler(self._refuse)

    @staticmethod
    def _refuse(_requests: Any, call: _Call) -> None:
        call.abort(grpc.StatusCode.UNAUTHENTICATED, _REFUSAL)


@contextmanager
def _reporting_errors(call: _Call) -> Iterator[None]:
    try:
        yield
    except WattError as error:
        abort(call, error)
    except DecodeError:
        abort(call, InvalidError("the request is not a Flight SQL message"))
    except grpc.RpcError:
        raise  # The client has gone, and gRPC expects its own error back.
    except Exception as error:
        _log.exception("a client's call failed")
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        abort(call, WattError(f"internal error, see the master's log: {cause}"))
