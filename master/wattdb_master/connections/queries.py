"""The calls that give rows: GetFlightInfo starts a statement, and DoGet streams its result."""

from collections.abc import Iterator

import grpc
import pyarrow as pa
from google.protobuf.message import Message

from wattdb_common import inline_results
from wattdb_common.engine.batches import encode
from wattdb_common.proto import flight_pb2 as flight
from wattdb_common.proto import flight_sql_pb2 as sql
from wattdb_master.connections import metadata
from wattdb_master.connections.arrow_stream import encode_batch, encode_schema
from wattdb_master.connections.commands import unwrap, wrap
from wattdb_master.connections.connection import Connection, Prepared

_UNKNOWN = -1


def get_flight_info(
    connection: Connection, call: grpc.ServicerContext, descriptor: flight.FlightDescriptor
) -> flight.FlightInfo:
    info = flight.FlightInfo(total_records=_UNKNOWN, total_bytes=_UNKNOWN, ordered=True)
    info.flight_descriptor.CopyFrom(descriptor)
    command = unwrap(descriptor.cmd)
    if statement := _statement(connection, command):
        ahead_bytes = inline_results.BYTES_MAX if statement.takes_rows_inline else 0
        with connection.session(call) as session:
            result = session.execute(statement.sql, statement.parameters, ahead_bytes=ahead_bytes)
        # ADBC passes on nothing else of a FlightInfo that could name the row in sys.queries.
        schema = result.schema.with_metadata({"wattdb.query_id": str(result.query_id)})
        if result.changed_rows is not None:
            # ADBC reports this as the cursor's rowcount.
            info.total_records = result.changed_rows
        if statement.takes_rows_inline and result.is_computed:
            rows = encode(pa.Table.from_batches(result, schema))
            schema = pa.schema([], {inline_results.ROWS_KEY: rows})
        else:
            ticket = sql.TicketStatementQuery(statement_handle=connection.keep(result))
            info.endpoint.add().ticket.ticket = wrap(ticket)
    else:
        schema = metadata.schema_of(command)
        info.endpoint.add().ticket.ticket = descriptor.cmd
    info.schema = schema.serialize().to_pybytes()
    return info


def get_schema(
    connection: Connection, call: grpc.ServicerContext, descriptor: flight.FlightDescriptor
) -> flight.SchemaResult:
    command = unwrap(descriptor.cmd)
    if statement := _statement(connection, command):
        with connection.session(call) as session:
            schema = session.describe(statement.sql).schema
    else:
        schema = metadata.schema_of(command)
    return flight.SchemaResult(schema=schema.serialize().to_pybytes())


def do_get(
    connection: Connection, call: grpc.ServicerContext, ticket: flight.Ticket
) -> Iterator[bytes]:
    """Each message is made only when gRPC has sent the last, so a slow client slows its query."""
    command = unwrap(ticket.ticket)
    if isinstance(command, sql.TicketStatementQuery):
        schema, batches = connection.fetch(command.statement_handle, call)
    else:
        with connection.session(call) as session:
            table: pa.Table = metadata.answer(command, session)
        schema, batches = table.schema, table.to_batches(max_chunksize=1000)
    yield encode_schema(schema)
    for batch in batches:
        yield from encode_batch(batch)


def _statement(connection: Connection, command: Message) -> Prepared | None:
    match command:
        case sql.CommandStatementQuery():
            connection.check_transaction(command.transaction_id)
            return Prepared.of(command.query)
        case sql.CommandPreparedStatementQuery():
            return connection.prepared(command.prepared_statement_handle)
    return None
