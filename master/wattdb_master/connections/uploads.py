"""DoPut, the call that takes rows: parameters, updates and bulk ingest."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Literal

import grpc
import pyarrow as pa
from google.protobuf.message import Message

from wattdb_common.errors import (
    CancelledError,
    InvalidError,
    LimitError,
    UnsupportedError,
    WattError,
)
from wattdb_common.proto import flight_pb2 as flight
from wattdb_common.proto import flight_sql_pb2 as sql
from wattdb_master.connections import limits
from wattdb_master.connections.arrow_stream import decode_batches
from wattdb_master.connections.commands import misplaced, unwrap
from wattdb_master.connections.connection import Connection, checked_sql

_Options = sql.CommandStatementIngest.TableDefinitionOptions
_IF_MISSING: dict[int, Literal["create", "fail"]] = {
    _Options.TABLE_NOT_EXIST_OPTION_CREATE: "create",
    _Options.TABLE_NOT_EXIST_OPTION_FAIL: "fail",
}
_IF_EXISTS: dict[int, Literal["append", "replace", "fail"]] = {
    _Options.TABLE_EXISTS_OPTION_APPEND: "append",
    _Options.TABLE_EXISTS_OPTION_REPLACE: "replace",
    _Options.TABLE_EXISTS_OPTION_FAIL: "fail",
}


def do_put(
    connection: Connection, call: grpc.ServicerContext, requests: Iterator[flight.FlightData]
) -> Iterator[flight.PutResult]:
    messages = _whole_upload(requests, call)
    first = next(messages, flight.FlightData())
    messages = chain([first], messages)
    reply: Message
    match command := unwrap(first.flight_descriptor.cmd):
        case sql.CommandPreparedStatementQuery(prepared_statement_handle=handle):
            prepared = connection.prepared(handle)
            prepared.parameters = _parameters(messages, prepared.parameter_names)
            reply = sql.DoPutPreparedStatementResult(prepared_statement_handle=handle)
        case sql.CommandPreparedStatementUpdate(prepared_statement_handle=handle):
            prepared = connection.prepared(handle)
            parameters = _parameters(messages, prepared.parameter_names)
            reply = _update(connection, call, prepared.sql, parameters)
        case sql.CommandStatementUpdate():
            connection.check_transaction(command.transaction_id)
            reply = _update(connection, call, checked_sql(command.query), None)
        case sql.CommandStatementIngest():
            reply = _ingest(connection, call, command, messages)
        case _:
            raise misplaced(command)
    yield flight.PutResult(app_metadata=reply.SerializeToString())


def _whole_upload(
    requests: Iterator[flight.FlightData], call: grpc.ServicerContext
) -> Iterator[flight.FlightData]:
    """Ends normally only if the client sent all that it meant to."""
    try:
        yield from requests
        # gRPC may end a cancelled stream as if it were complete, and learn better a moment later.
        # Asking once more waits behind that news.
        next(requests, None)
        complete = call.is_active()
    except grpc.RpcError:
        complete = False
    if not complete:
        raise CancelledError("the upload was cut short")


def _parameters(
    messages: Iterator[flight.FlightData], names: Sequence[str]
) -> pa.RecordBatch | None:
    schema, batches = decode_batches(messages)
    kept, size_bytes = [], 0
    for batch in batches:
        size_bytes += batch.get_total_buffer_size()
        if size_bytes > limits.PARAMETERS_BYTES_MAX:
            raise LimitError(
                f"the parameters pass the limit of {limits.PARAMETERS_BYTES_MAX:,} bytes; "
                "send them in parts, or use bulk ingest"
            )
        kept.append(batch)
    if not schema.names:
        return None
    rows = pa.concat_batches(kept) if kept else pa.RecordBatch.from_pylist([], schema)
    if all(map(str.isdecimal, names)):
        # A `?` takes the column in its position, whatever that is called.
        return rows.rename_columns([str(number + 1) for number in range(rows.num_columns)])
    return rows


def _update(
    connection: Connection,
    call: grpc.ServicerContext,
    statement: str,
    parameters: pa.RecordBatch | None,
) -> sql.DoPutUpdateResult:
    if parameters is not None and parameters.num_rows == 0:
        return sql.DoPutUpdateResult(record_count=0)
    with connection.session(call) as session:
        result = session.execute(statement, parameters)
    if result.changed_rows is None:
        # Nobody wants the rows, but an error among them must be reported.
        for _ in connection.fetch(connection.keep(result), call)[1]:
            pass
    result.close()
    # Never -1 for "no count": JDBC would take that for a query, and run it again.
    return sql.DoPutUpdateResult(record_count=result.changed_rows or 0)


def _ingest(
    connection: Connection,
    call: grpc.ServicerContext,
    command: sql.CommandStatementIngest,
    messages: Iterator[flight.FlightData],
) -> sql.DoPutUpdateResult:
    connection.check_transaction(command.transaction_id)
    if command.temporary:
        raise UnsupportedError("WattDB has no temporary tables")
    if command.options:
        raise UnsupportedError(f"bulk ingest has no option {min(command.options)!r}")
    options = command.table_definition_options
    if options.if_not_exist not in _IF_MISSING:
        raise InvalidError("bulk ingest must say what to do if the table does not exist")

    schema, batches = decode_batches(messages)
    failures: list[WattError] = []

    def remembering_failure() -> Iterator[pa.RecordBatch]:
        # An error loses its type on the way through Arrow and DuckDB.
        try:
            yield from batches
        except WattError as error:
            failures.append(error)
            raise

    with connection.session(call) as session:
        try:
            count = session.ingest(
                (*filter(None, (command.catalog, command.schema)), command.table),
                pa.RecordBatchReader.from_batches(schema, remembering_failure()),
                if_missing=_IF_MISSING[options.if_not_exist],
                if_exists=_IF_EXISTS.get(options.if_exists, "fail"),
            )
        except Exception:
            if failures:
                raise failures[0] from None
            raise
    return sql.DoPutUpdateResult(record_count=count)
