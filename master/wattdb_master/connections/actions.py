"""DoAction: prepared statements, transactions, cancellation and session options."""

import re
import secrets
from collections.abc import Callable
from contextlib import suppress

import grpc
import pyarrow as pa

from wattdb_common.errors import ForbiddenError, InvalidError, WattError
from wattdb_common.proto import flight_pb2 as flight
from wattdb_common.proto import flight_sql_pb2 as sql
from wattdb_common.quoting import quote_name, quote_text
from wattdb_master.catalog.definitions import CATALOG_NAME
from wattdb_master.connections.commands import unwrap, unwrap_as, wrap
from wattdb_master.connections.connection import Connection, Prepared

type _Call = grpc.ServicerContext

_ENDINGS = {
    sql.ActionEndTransactionRequest.END_TRANSACTION_COMMIT: "COMMIT",
    sql.ActionEndTransactionRequest.END_TRANSACTION_ROLLBACK: "ROLLBACK",
}
_UNKNOWN_COLUMNS = pa.schema({"unknown": pa.null()})
_CURRENT = ("catalog", "schema")


def _create_prepared(connection: Connection, call: _Call, body: bytes) -> bytes:
    request = unwrap_as(sql.ActionCreatePreparedStatementRequest, body)
    connection.check_transaction(request.transaction_id)
    statement = Prepared.of(request.query)
    with connection.session(call) as session:
        description = session.describe(statement.sql)
    statement.parameter_names = description.parameters.names
    # JDBC tells an update by its having no columns. Saying so outright, with `is_update`, would
    # make ADBC drop the row of counts that DuckDB gives.
    columns = (
        (description.schema or _UNKNOWN_COLUMNS) if description.returns_rows else pa.schema([])
    )
    return wrap(
        sql.ActionCreatePreparedStatementResult(
            prepared_statement_handle=connection.prepare(statement),
            dataset_schema=columns.serialize().to_pybytes(),
            parameter_schema=description.parameters.serialize().to_pybytes(),
        )
    )


def _close_prepared(connection: Connection, _call: _Call, body: bytes) -> None:
    request = unwrap_as(sql.ActionClosePreparedStatementRequest, body)
    connection.close_prepared(request.prepared_statement_handle)


def _begin_transaction(connection: Connection, call: _Call, _body: bytes) -> bytes:
    with connection.session(call) as session:
        session.execute("BEGIN").close()
        connection.transaction_id = secrets.token_bytes(8)
        return wrap(sql.ActionBeginTransactionResult(transaction_id=connection.transaction_id))


def _end_transaction(connection: Connection, call: _Call, body: bytes) -> None:
    request = unwrap_as(sql.ActionEndTransactionRequest, body)
    if not request.transaction_id or request.action not in _ENDINGS:
        raise InvalidError("EndTransaction needs a transaction, and either commit or rollback")
    with connection.session(call) as session:
        connection.check_transaction(request.transaction_id)
        try:
            session.execute(_ENDINGS[request.action]).close()
        except WattError:
            # A driver whose commit failed keeps the id, to roll back or go on with. Without a
            # transaction behind it, each of its statements would commit on its own.
            with suppress(WattError):
                session.execute("ROLLBACK").close()
            session.execute("BEGIN").close()
            raise
        connection.transaction_id = None


def _cancel(connection: Connection, info: flight.FlightInfo) -> bool:
    tickets = [unwrap(endpoint.ticket.ticket) for endpoint in info.endpoint]
    return any(
        isinstance(ticket, sql.TicketStatementQuery) and connection.drop(ticket.statement_handle)
        for ticket in tickets
    )


def _cancel_flight_info(connection: Connection, _call: _Call, body: bytes) -> bytes:
    cancelled = _cancel(connection, flight.CancelFlightInfoRequest.FromString(body).info)
    status = flight.CANCEL_STATUS_CANCELLED if cancelled else flight.CANCEL_STATUS_NOT_CANCELLABLE
    return flight.CancelFlightInfoResult(status=status).SerializeToString()


def _cancel_query(connection: Connection, _call: _Call, body: bytes) -> bytes:
    info = flight.FlightInfo.FromString(unwrap_as(sql.ActionCancelQueryRequest, body).info)
    reply = sql.ActionCancelQueryResult()
    cancelled = _cancel(connection, info)
    reply.result = (
        reply.CANCEL_RESULT_CANCELLED if cancelled else reply.CANCEL_RESULT_NOT_CANCELLABLE
    )
    return wrap(reply)


def _set_options(connection: Connection, call: _Call, body: bytes) -> bytes:
    reply = flight.SetSessionOptionsResult()
    options = flight.SetSessionOptionsRequest.FromString(body).session_options
    with connection.session(call) as session:
        for name, value in sorted(options.items()):
            try:
                session.execute(_setting_statement(name, value)).close()
            except ForbiddenError:
                reply.errors[name].value = reply.INVALID_NAME
            except WattError:
                reply.errors[name].value = reply.INVALID_VALUE
    return reply.SerializeToString()


def _setting_statement(name: str, value: flight.SessionOptionValue) -> str:
    if name in _CURRENT:
        return f"USE {quote_name(value.string_value or CATALOG_NAME)}"
    if not re.fullmatch(r"\w+", name):
        raise ForbiddenError(f"there is no setting {name!r}")
    match value.WhichOneof("option_value"):
        case None:
            return f"RESET {name}"
        case "string_list_value":
            text = ",".join(value.string_list_value.values)
        case kind:
            text = str(getattr(value, kind))
    return f"SET {name} = {quote_text(text)}"


def _get_options(connection: Connection, call: _Call, _body: bytes) -> bytes:
    with connection.session(call) as session:
        values = {"catalog": CATALOG_NAME, **session.settings.as_text()}
    options = {name: flight.SessionOptionValue(string_value=text) for name, text in values.items()}
    return flight.GetSessionOptionsResult(session_options=options).SerializeToString()


ACTIONS: dict[str, Callable[[Connection, _Call, bytes], bytes | None]] = {
    "CreatePreparedStatement": _create_prepared,
    "ClosePreparedStatement": _close_prepared,
    "BeginTransaction": _begin_transaction,
    "EndTransaction": _end_transaction,
    "CancelFlightInfo": _cancel_flight_info,
    "CancelQuery": _cancel_query,
    "SetSessionOptions": _set_options,
    "GetSessionOptions": _get_options,
}
