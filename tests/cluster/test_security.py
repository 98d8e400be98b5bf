"""What tokens allow, what SQL cannot reach, and the limits, on a cluster that uses TLS."""

import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.client import HTTPSConnection
from importlib import import_module
from itertools import count
from urllib.parse import urlsplit

import duckdb
import grpc
import pyarrow as pa
import pytest

import wattdb
from tests.cluster import processes
from tests.cluster.processes import error_of, eventually, start_wattdb
from wattdb.actions import call_action
from wattdb.admin import Admin
from wattdb.connection import plain_errors
from wattdb.discovery import url_in
from wattdb.urls import parse_url
from wattdb_common.addresses import MASTER_NAME, NODE_NAME
from wattdb_common.authority import Authority
from wattdb_common.errors import ForbiddenError, LimitError, UnavailableError, WattError
from wattdb_common.proto import flight_pb2
from wattdb_common.rpc.tls import secure_channel
from wattdb_common.running_master import find_master
from wattdb_master.connections import limits
from wattdb_master.settings import ENGINE_SETTINGS

PRIVATE = "nobody-may-read-this"
_numbers = count()


class Site:
    def __init__(self, directory):
        self.directory = directory
        with (
            socket.create_server(("127.0.0.1", 0)) as a,
            socket.create_server(("127.0.0.1", 0)) as b,
        ):
            self.control_port, self.node_port = a.getsockname()[1], b.getsockname()[1]
        self.running = []

    def start(self):
        ports = f"port = 0\nweb_port = 0\ncontrol_port = {self.control_port}"
        self._serve("master", f'{ports}\nenergy.policy = "static"')
        eventually(lambda: find_master(self.directory / "master"))
        master = f'master = "127.0.0.1:{self.control_port}"'
        self._serve("storage", f'name = "node"\n{master}\nport = {self.node_port}')
        self.url = url_in(self.directory)
        self.endpoint, self.admin = parse_url(self.url), Admin(self.url)
        eventually(lambda: [row["state"] for row in self.admin.nodes()] == ["awake"] * 2)
        run(self.url, "CREATE TABLE t AS SELECT n, n::TEXT AS s FROM range(5000) r(n)")

    def _serve(self, role, settings):
        config = self.directory / f"{role}.toml"
        config.write_text(f"tls = true\n{settings}")
        log = {"WATTDB_LOG_FILE": self.directory / f"{role}.log", "WATTDB_LOG_LEVEL": "debug"}
        serve = ["serve", role, "--config", config, "--dir", self.directory]
        self.running.append(start_wattdb(*serve, **log))

    def new_token(self, role):
        name = f"user-{next(_numbers)}"
        return name, replace(self.endpoint, token=self.admin.create_token(name, role)).url

    def web_status(self, path, token):
        context = ssl.create_default_context(cadata=self.endpoint.ca)
        web = HTTPSConnection(urlsplit(self.admin.web_url()).netloc, context=context)
        web.request("GET", path, headers={"Authorization": f"Bearer {token}"} if token else {})
        return web.getresponse().status


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    try:
        site.start()
        yield site
    finally:
        for process in site.running:
            process.terminate()
            process.communicate()


def run(url, sql):
    with plain_errors(), wattdb.connect(url) as connection:
        return run_on(connection, sql)


def run_on(connection, sql):
    with plain_errors(), connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall()


def methods_of(*protocols):
    for protocol in protocols:
        file = import_module(f"wattdb_common.proto.{protocol}_pb2").DESCRIPTOR
        for service in file.services_by_name.values():
            yield from (f"/{service.full_name}/{method.name}" for method in service.methods)


def test_a_missing_wrong_or_revoked_token_gets_nothing_on_any_port(site):
    name, url = site.new_token("admin")
    revoked = parse_url(url).token
    assert site.web_status("/api/cluster", revoked) == 200
    site.admin.revoke_token(name)
    cluster_token = (site.directory / "master/token.secret").read_text().strip()
    flight = ["Handshake", "GetFlightInfo", "GetSchema", "DoGet", "DoPut", "DoAction"]
    inner = list(methods_of("control", "storage", "worker"))
    assert len(inner) > 10
    for port, peer, methods, other_token in [
        (
            site.endpoint.port,
            MASTER_NAME,
            [f"/arrow.flight.protocol.FlightService/{method}" for method in flight],
            cluster_token,
        ),
        (site.control_port, MASTER_NAME, inner, site.endpoint.token),
        (site.node_port, NODE_NAME, inner, site.endpoint.token),
    ]:
        options = [("grpc.enable_http_proxy", 0)]
        with secure_channel(f"127.0.0.1:{port}", site.endpoint.ca, peer, options) as channel:
            for token in (None, "", "wrong", revoked, other_token):
                shown = [("authorization", f"Bearer {token}"), ("wattdb-token", token)]
                for method in methods:
                    call = channel.stream_stream(method)
                    with pytest.raises(grpc.RpcError) as refusal:
                        next(call(iter([b""]), metadata=None if token is None else shown))
                    assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED, method
    for path in ("/", "/metrics", "/api/cluster", "/api/tables", "/api/queries"):
        for token in (None, "wrong", revoked, cluster_token):
            assert site.web_status(path, token) == 401


def test_a_client_trusts_only_the_certificate_in_its_url(site, tmp_path):
    stranger = replace(site.endpoint, ca=Authority(tmp_path / "other.pem").ca).url
    for call in (lambda: run(stranger, "SELECT 1"), Admin(stranger).nodes):
        with pytest.raises(UnavailableError, match="certificate"):
            call()
    with pytest.raises(UnavailableError):
        run(replace(site.endpoint, ca="", encrypted=False).url, "SELECT 1")
    assert "cut short" in error_of("status", "--url", site.url[:-40])


def test_a_read_only_token_changes_nothing(site):
    _, url = site.new_token("read-only")
    state = "SELECT (SELECT list(table_name) FROM information_schema.tables), sum(n), max(s) FROM t"
    before = run(url, state)
    with wattdb.connect(url) as connection:
        for sql in [
            "INSERT INTO t VALUES (1, 'z')",
            "INSERT INTO t VALUES (1, 'z') RETURNING n",
            "UPDATE t SET n = 0",
            "DELETE FROM t",
            "TRUNCATE t",
            "MERGE INTO t USING (SELECT 1 AS n) u ON t.n = u.n WHEN MATCHED THEN DELETE",
            "WITH one AS (SELECT 1) DELETE FROM t",
            "WITH gone AS (DELETE FROM t RETURNING n) FROM gone",
            "EXPLAIN ANALYZE DELETE FROM t",
            "PREPARE p AS DELETE FROM t; EXECUTE p",
            "SELECT 1; DROP TABLE t",
            "ALTER TABLE t RENAME TO u",
            "COMMENT ON TABLE t IS 'mine'",
            "CREATE TABLE u AS FROM t",
            "CREATE OR REPLACE VIEW t AS SELECT 1",
            "CREATE INDEX i ON t (n)",
            "CREATE SCHEMA mine",
            "BEGIN TRANSACTION READ WRITE; DELETE FROM t; COMMIT",
        ]:
            with pytest.raises(WattError):
                run_on(connection, sql)
        with pytest.raises(ForbiddenError), plain_errors(), connection.cursor() as cursor:
            cursor.adbc_ingest("t", pa.table({"n": [1], "s": ["z"]}), mode="replace")
    assert run(site.url, state) == before


@pytest.mark.parametrize("role", ["read-only", "read-write"])
def test_only_an_admin_token_gives_orders(site, role):
    _, url = site.new_token(role)
    assert len(Admin(url).nodes()) == 2
    with grpc_channel(site) as channel:
        list_actions = channel.unary_stream(
            "/arrow.flight.protocol.FlightService/ListActions",
            response_deserializer=flight_pb2.ActionType.FromString,
        )
        shown = [("authorization", f"Bearer {site.endpoint.token}")]
        orders = {a.type for a in list_actions(b"", metadata=shown) if a.type.startswith("wattdb.")}
    assert {"wattdb.pin", "wattdb.create_token"} <= orders
    for order in orders - {"wattdb.nodes", "wattdb.web_port"}:
        with pytest.raises(ForbiddenError, match="admin token"):
            call_action(url, order, b"{}")
    if role == "read-write":
        run(url, "CREATE TABLE mine AS SELECT 1 AS n; DROP TABLE mine")


def grpc_channel(site):
    options = [("grpc.enable_http_proxy", 0)]
    return secure_channel(site.endpoint.address, site.endpoint.ca, MASTER_NAME, options)


def test_revoking_ends_a_running_statement_and_undoes_its_transaction(site):
    url = processes.wattdb("token", "create", "etl", "--access", "read-write", "--url", site.url)
    assert "etl" in processes.wattdb("token", "list", "--url", site.url)
    endless = "SELECT count(*) FROM t, range(1000000000000) r(i) WHERE n + i < 0"
    running = (
        "SELECT count(*) FROM sys.queries WHERE sql LIKE 'SELECT count(*) FROM t,%' AND state ="
    )
    with ThreadPoolExecutor() as pool:
        outcome = pool.submit(run, url, f"BEGIN; DELETE FROM t WHERE n = 1; {endless}")
        eventually(lambda: run(site.url, f"{running} 'running'") == [(1,)])
        processes.wattdb("token", "revoke", "etl", "--url", site.url)
        assert outcome.exception(60)
    eventually(lambda: run(site.url, f"{running} 'running'") == [(0,)])
    assert run(site.url, "SELECT count(*) FROM t") == [(5000,)]
    assert "revoked" in error_of("sql", "SELECT 1", "--url", url)


def statements_that_name(path):
    """Every table function that DuckDB has, and every other place where a name can be a file."""
    functions = duckdb.sql(
        "SELECT DISTINCT function_name FROM duckdb_functions() WHERE function_type LIKE 'table%' "
        "AND (parameter_types[1] IN ('VARCHAR', 'ANY') OR function_type = 'table_macro')"
    )
    yield from (f"FROM {name}('{path}')" for (name,) in functions.fetchall())
    for source in (f"'{path}'", f'"{path}"', f"read_text('{path}')", f"query_table('{path}')"):
        query = f"SELECT max(COLUMNS(*)::TEXT) FROM {source}"
        yield from (
            f"FROM {source}",
            f"DESCRIBE {source}",
            f"DESCRIBE FROM {source}",
            f"SUMMARIZE {source}",
            f"EXPLAIN ANALYZE FROM {source}",
            f"PIVOT {source} ON 1",
            f"SELECT ({query}) FROM t LIMIT 1",
            f"WITH w AS (FROM {source}) FROM w, t LIMIT 1",
            f"FROM t, LATERAL (FROM {source}) LIMIT 1",
            f"FROM query($$FROM {source}$$)",
            f"FROM range(length(({query})))",
            f"CREATE TABLE leak AS FROM {source}",
            f"CREATE VIEW leak AS FROM {source}; FROM leak",
            f"CREATE TABLE leak (s TEXT DEFAULT ({query}))",
            f"CREATE MACRO leak() AS TABLE FROM {source}",
            f"INSERT INTO t SELECT 1, ({query}) RETURNING s",
            f"UPDATE t SET s = ({query})",
            f"DELETE FROM t USING {source}",
            f"MERGE INTO t USING {source} ON true WHEN MATCHED THEN DELETE",
            f"SET VARIABLE v = ({query})",
        )
    yield from (
        f"CALL read_text('{path}')",
        f"COPY t FROM '{path}'",
        f"COPY t TO '{path}'",
        f"COPY (FROM t) TO '{path}.new'",
        f"EXPLAIN ANALYZE COPY t TO '{path}.new'",
        f"EXPORT DATABASE '{path}.new'",
        f"IMPORT DATABASE '{path}'",
        f"ATTACH '{path}' AS other",
        f"ATTACH '{path}.new' AS other",
        f"INSTALL '{path}'",
        f"LOAD '{path}'",
        f"PRAGMA import_database('{path}')",
        f"PRAGMA profiling_output = '{path}.new'",
        f"SET log_query_path = '{path}.new'",
        f"SET temp_directory = '{path}.new'",
        f"CALL enable_logging(storage = 'file', storage_path = '{path}.new')",
    )


def outcome_of(connection, sql):
    """Whether it ran, and all that the client learns."""
    try:
        return True, str(run_on(connection, sql))
    except WattError as error:
        return False, str(error)


def assert_out_of_reach(site, path):
    with wattdb.connect(site.url) as connection:
        for sql in statements_that_name(path):
            ran, said = outcome_of(connection, sql)
            assert PRIVATE not in said, sql
            # These take any text, and give it back.
            assert not ran or sql.startswith(("FROM unnest(", "FROM json_", "FROM repeat")), sql


# A node's own DuckDB may use its segments' directory, so there only the allowed lists protect.
@pytest.mark.parametrize("place", ["master", "node/segments"])
def test_sql_reaches_no_file(site, place):
    file = site.directory / place / "private.csv"
    file.write_text(f"{PRIVATE}\n" * 2)
    assert_out_of_reach(site, file)
    assert file.read_text() == f"{PRIVATE}\n" * 2
    assert list(file.parent.glob("private.csv?*")) == []


def test_sql_opens_no_connection(site):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert_out_of_reach(site, f"http://127.0.0.1:{listener.getsockname()[1]}/private.csv")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_sql_loads_no_extension_and_changes_no_setting_outside_the_list(site):
    settings = duckdb.sql("SELECT lower(name) FROM duckdb_settings()").fetchall()
    names = {name for (name,) in settings} - {*ENGINE_SETTINGS, "schema", "search_path"}
    with wattdb.connect(site.url) as connection:
        for sql in [
            *(f'SET "{name}" = 1' for name in names),
            "RESET enable_external_access",
            "PRAGMA memory_limit = '1TB'",
            "SET GLOBAL timezone = 'UTC'",
            "LOAD json",
            "SELECT write_log('x')",
        ]:
            with pytest.raises(ForbiddenError):
                run_on(connection, sql)
        for sql in ("CREATE SECRET (TYPE http)", "SELECT getenv('HOME')"):
            assert not outcome_of(connection, sql)[0]


@pytest.mark.parametrize(
    ("sql", "limit"),
    [
        pytest.param(f"SELECT '{'x' * limits.STATEMENT_BYTES_MAX}'", "statement size", id="size"),
        pytest.param("SELECT " + "abs(" * 5000 + "1" + ")" * 5000, "nesting", id="calls"),
        pytest.param("SELECT " + "(" * 100_000 + "1" + ")" * 100_000, "nesting", id="brackets"),
        pytest.param("FROM (" * 2000 + "FROM t" + ")" * 2000, "nesting", id="subqueries"),
        pytest.param("SELECT n" + " + n" * 20_000 + " FROM t", "nesting", id="operators"),
        pytest.param("DELETE FROM t WHERE " + "NOT " * 20_000 + "false", "nesting", id="write"),
        pytest.param("DELETE FROM t WHERE 0 > n" + " + n" * 1100, "nesting", id="long write"),
        pytest.param("CREATE VIEW v AS SELECT n" + " + n" * 1100 + " FROM t", "nesting", id="view"),
        pytest.param("CREATE TABLE deep (a INT" + "[]" * 5000 + ")", "nesting", id="type"),
    ],
)
def test_a_statement_past_a_limit_is_refused_by_name(site, sql, limit):
    with pytest.raises(LimitError, match=limit):
        run(site.url, sql)
    assert run(site.url, "SELECT count(*) FROM t") == [(5000,)]


def test_secrets_are_for_their_owner_and_in_no_log_or_table(site):
    master = site.directory / "master"
    created = parse_url(site.new_token("admin")[1]).token
    secrets = [path.read_text().strip() for path in master.glob("*.secret")]
    secrets += [(master / "authority.pem").read_text().splitlines()[1], created]
    tables = ("nodes", "queries", "power_events", "shards")
    shown = [run(site.url, f"SELECT COLUMNS(*)::TEXT FROM sys.{table}") for table in tables]
    shown += [site.admin.tokens(), site.admin.examine("master"), site.admin.examine("node")]
    shown += [(site.directory / f"{role}.log").read_text() for role in ("master", "storage")]
    assert not [secret for secret in secrets if secret in str(shown)]
    for path in (path for path in site.directory.rglob("*") if path.is_file()):
        content = path.read_bytes()
        assert created.encode() not in content
        if any(secret.encode() in content for secret in secrets):
            assert path.stat().st_mode & 0o077 == 0, path
