"""Flight SQL call by call, through pyarrow's client, in the order that the JDBC driver uses."""

import pyarrow as pa
import pytest
from pyarrow import flight

from wattdb.urls import parse_url
from wattdb_common.proto import flight_pb2
from wattdb_common.proto import flight_sql_pb2 as sql
from wattdb_master.connections import limits
from wattdb_master.connections.commands import unwrap, wrap


class Client:
    def __init__(self, url):
        endpoint = parse_url(url)
        address, self.token = endpoint.address, endpoint.token
        self.flight = flight.connect(f"grpc://{address}")
        self.show(f"Bearer {self.token}")

    def show(self, authorization):
        self.options = flight.FlightCallOptions(
            headers=[(b"authorization", authorization.encode())]
        )

    def act(self, name, body=b""):
        results = self.flight.do_action(flight.Action(name, body), self.options)
        return b"".join(result.body.to_pybytes() for result in results)

    def info(self, command):
        descriptor = flight.FlightDescriptor.for_command(wrap(command))
        return self.flight.get_flight_info(descriptor, self.options)

    def fetch(self, info):
        table = self.flight.do_get(info.endpoints[0].ticket, self.options).read_all()
        assert table.schema == info.schema
        return table

    def get(self, command):
        return self.fetch(self.info(command)).to_pylist()

    def query(self, text):
        return self.get(sql.CommandStatementQuery(query=text))

    def put(self, command, table=None):
        table = pa.table({}) if table is None else table
        descriptor = flight.FlightDescriptor.for_command(wrap(command))
        writer, reader = self.flight.do_put(descriptor, table.schema, self.options)
        with writer:
            writer.write_table(table)
            writer.done_writing()
            reply = reader.read()
        return reply.to_pybytes()

    def prepare(self, text):
        request = sql.ActionCreatePreparedStatementRequest(query=text)
        prepared = unwrap(self.act("CreatePreparedStatement", wrap(request)))
        schemas = (prepared.dataset_schema, prepared.parameter_schema)
        return prepared.prepared_statement_handle, *map(read_schema, schemas)

    def update(self, handle, table=None):
        command = sql.CommandPreparedStatementUpdate(prepared_statement_handle=handle)
        return sql.DoPutUpdateResult.FromString(self.put(command, table)).record_count


def read_schema(data):
    return pa.ipc.read_schema(pa.py_buffer(data))


@pytest.fixture
def client(url, schema):
    client = Client(url)
    client.query(f"USE {schema}")
    yield client
    client.flight.close()


def test_jdbc_creates_fills_and_queries_a_table(client):
    client.show(client.flight.authenticate_basic_token("anyone", client.token)[1].decode())
    catalog = {"catalog": flight_pb2.SessionOptionValue(string_value="wattdb")}
    schema = client.query("SELECT current_schema() AS name")[0]["name"]
    request = flight_pb2.SetSessionOptionsRequest(session_options=catalog)
    assert client.act("SetSessionOptions", request.SerializeToString()) == b""

    # No columns make it an update, and a count of -1 would make it run again as a query.
    create, columns, _ = client.prepare(f"CREATE TABLE {schema}.t (a INT, b TEXT)")
    assert (columns.names, client.update(create)) == ([], 0)

    # The driver builds its parameters in the types that the server declares.
    insert, columns, parameters = client.prepare(f"INSERT INTO {schema}.t VALUES (?, ?)")
    assert (columns.names, parameters.types) == ([], [pa.int32(), pa.string()])
    assert client.update(insert, pa.table([[1, 2], ["x", None]], schema=parameters)) == 2

    select, columns, parameters = client.prepare(f"SELECT b FROM {schema}.t WHERE a = ?")
    assert columns == pa.schema([("b", pa.string())])
    command = sql.CommandPreparedStatementQuery(prepared_statement_handle=select)
    for a, b in [(1, "x"), (2, None)]:
        client.put(command, pa.table([[a]], schema=parameters))
        assert client.get(command) == [{"b": b}]

    # A query whose columns depend on its parameters must still not look like an update.
    assert client.prepare("SELECT ?")[1].names

    closing = sql.ActionClosePreparedStatementRequest(prepared_statement_handle=select)
    client.act("ClosePreparedStatement", wrap(closing))
    with pytest.raises(pa.ArrowKeyError, match="prepared statement is closed"):
        client.get(command)
    client.act("CloseSession")
    with pytest.raises(flight.FlightUnavailableError, match="connect again"):
        client.query("SELECT 1")


def test_jdbc_browses_the_catalog(client, schema):
    client.query(
        "CREATE TABLE a_b (x INT, y DATE, PRIMARY KEY (y, x)); CREATE VIEW axb AS SELECT 1"
    )

    def tables(**filters):
        found = client.get(sql.CommandGetTables(db_schema_filter_pattern=schema, **filters))
        return [table["table_name"] for table in found]

    assert client.get(sql.CommandGetCatalogs()) == [{"catalog_name": "wattdb"}]
    schemas = client.get(sql.CommandGetDbSchemas(catalog="wattdb"))
    assert {"main", schema} <= {row["db_schema_name"] for row in schemas}
    assert tables(table_name_filter_pattern="a_b") == ["a_b", "axb"]
    assert tables(table_name_filter_pattern=r"a\_b") == ["a_b"]
    assert tables(table_types=["VIEW"]) == ["axb"]
    assert tables(catalog="") == tables(table_name_filter_pattern="' OR true --") == []

    command = sql.CommandGetTables(db_schema_filter_pattern=schema, include_schema=True)
    column = read_schema(client.get(command)[0]["table_schema"]).field("y")
    assert column.metadata[b"ARROW:FLIGHT:SQL:TYPE_NAME"] == b"DATE"
    keys = client.get(sql.CommandGetPrimaryKeys(db_schema=schema, table="a_b"))
    assert [(key["key_sequence"], key["column_name"]) for key in keys] == [(1, "y"), (2, "x")]
    assert client.get(sql.CommandGetImportedKeys()) == []

    facts = {row["info_name"]: row["value"] for row in client.get(sql.CommandGetSqlInfo())}
    assert (facts[0], facts[504], facts[557]) == ("WattDB", '"', limits.STATEMENT_BYTES_MAX)
    types = [row["type_name"] for row in client.get(sql.CommandGetXdbcTypeInfo())]
    client.query("SELECT " + ", ".join(f"NULL::{name}" for name in types))
    assert client.get(sql.CommandGetXdbcTypeInfo(data_type=91))[0]["type_name"] == "DATE"


@pytest.mark.parametrize("shown", ["", "Bearer", "Bearer ~", "Bearer {}x", "Basic !", "Basic {}"])
def test_without_the_token_every_call_is_refused(client, shown):
    info = client.info(sql.CommandStatementQuery(query="SELECT 1"))
    client.show(shown.format(client.token).strip() or "none")
    for call in (
        lambda: client.query("SELECT 1"),
        lambda: client.fetch(info),
        lambda: client.prepare("SELECT 1"),
        lambda: client.put(sql.CommandStatementUpdate(query="SELECT 1")),
        lambda: client.flight.list_actions(client.options),
    ):
        with pytest.raises(flight.FlightUnauthenticatedError):
            call()


def test_a_client_that_keeps_no_headers_still_has_a_session_to_itself(url, client, schema):
    other = Client(url)
    assert other.query("SELECT current_schema() AS s") == [{"s": "main"}]
    info = client.info(sql.CommandStatementQuery(query="SELECT current_schema() AS s"))
    with pytest.raises(pa.ArrowKeyError):
        other.fetch(info)
    assert client.fetch(info).to_pylist() == [{"s": schema}]


def test_a_result_can_be_cancelled_by_its_flight_info(client):
    info = client.info(sql.CommandStatementQuery(query="FROM range(1000000000000)"))
    stream = client.flight.do_get(info.endpoints[0].ticket, client.options)
    stream.read_chunk()
    request = flight_pb2.CancelFlightInfoRequest(
        info=flight_pb2.FlightInfo.FromString(info.serialize())
    )
    reply = client.act("CancelFlightInfo", request.SerializeToString())
    assert flight_pb2.CancelFlightInfoResult.FromString(reply).status == 1
    # Not read_all, which turns any cancellation into a KeyboardInterrupt.
    with pytest.raises(flight.FlightCancelledError):
        list(stream)


def test_only_the_newest_unfetched_results_are_kept(client):
    queries = (f"SELECT {n} AS n" for n in range(limits.RESULTS_MAX + 1))
    infos = [client.info(sql.CommandStatementQuery(query=query)) for query in queries]
    with pytest.raises(pa.ArrowKeyError):
        client.fetch(infos[0])
    assert client.fetch(infos[1]).to_pylist() == [{"n": 1}]


def test_requests_that_make_no_sense_are_named(client):
    with pytest.raises(pa.ArrowInvalid, match="not a Flight SQL message"):
        client.flight.get_flight_info(
            flight.FlightDescriptor.for_command("SELECT 1"), client.options
        )
    with pytest.raises(pa.ArrowInvalid, match="does not belong"):
        client.info(sql.CommandStatementUpdate(query="SELECT 1"))
    with pytest.raises(pa.ArrowInvalid, match="transaction is not open"):
        client.info(sql.CommandStatementQuery(query="SELECT 1", transaction_id=b"?"))
    with pytest.raises(pa.ArrowNotImplementedError, match="BeginSavepoint"):
        client.act("BeginSavepoint")
