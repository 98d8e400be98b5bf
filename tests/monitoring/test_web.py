"""The web port, the health service and the log of a running cluster."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

import wattdb
from tests.cluster import processes
from tests.cluster.processes import eventually
from tests.monitoring.web_client import Web
from wattdb.local import LocalCluster
from wattdb.urls import parse_url
from wattdb_master.web import sql_box

ENDLESS = "SELECT sum(hash(range)) AS {} FROM range(1000000000000)"
READS = [
    "/",
    "/metrics",
    "/api/cluster",
    "/api/timeline?seconds=600",
    "/api/tables",
    "/api/queries",
]
ORDERS = ["/api/nodes/storage-1/asleep", "/api/queries/1/cancel"]


def metrics(web):
    families = text_string_to_metric_families(web.get("/metrics"))
    return {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in families
        for sample in family.samples
    }


def found(web, text, state):
    return [query for query in web.get(f"/api/queries?find={text}") if query["state"] == state]


def energy(cursor):
    return dict(cursor.execute("FROM sys.energy").fetchall())


def test_the_printed_address_opens_the_page(cluster):
    printed = urlsplit(processes.wattdb("url", "--for", "web", "--dir", cluster.directory).strip())
    stranger = Web(cluster, token="")
    assert (printed.scheme, printed.netloc) == ("http", stranger.address)
    assert parse_qs(printed.query) == {"token": [parse_url(cluster.url).token]}
    assert "<title>WattDB" in stranger.get(f"/?{printed.query}")


def test_a_missing_wrong_or_revoked_token_gets_nothing(cluster, web):
    revoked = cluster.admin.create_token("gone", "admin")
    assert Web(cluster, revoked).get("/api/cluster")["role"] == "admin"
    cluster.admin.revoke_token("gone")
    for token in ("", web.token + "0", revoked):
        stranger = Web(cluster, token)
        answers = [stranger.call(path) for path in (*READS, "/api/queries/1")]
        answers += [stranger.call(path, b"SELECT 1") for path in (*ORDERS, "/api/sql")]
        assert {status for status, _ in answers} == {401}
        assert "storage-1" not in str(answers)
        assert stranger.get("/healthz") == "ok\n"


@pytest.mark.parametrize(("role", "write_status"), [("read-only", 403), ("read-write", 200)])
def test_a_lesser_token_watches_but_gives_no_orders(cluster, role, write_status):
    user = Web(cluster, cluster.admin.create_token(role, role))
    assert {user.call(path)[0] for path in READS} == {200}
    assert {user.call(path, b"")[0] for path in ORDERS} == {403}
    assert user.sql("SELECT 1")[0] == 200
    assert user.sql("CREATE SCHEMA made_by_a_user")[0] == write_status


def test_watching_wakes_no_node(cluster, web):
    assert web.sql("CREATE TABLE watched AS FROM range(5000)")[0] == 200
    names = ("storage-1", "storage-2")
    try:
        for name in names:
            cluster.admin.pin(name, "asleep")
        cluster.admin.configure(policy="adaptive")
        for name in names:
            cluster.admin.pin(name, "auto")
        events = web.get("/api/timeline?seconds=600")["events"]
        answers = {path: web.get(path) for path in READS}
        assert len(web.get("/api/timeline?seconds=600")["events"]) == len(events)
        assert {metrics(web)["wattdb_node_state", "asleep", name] for name in names} == {1}
    finally:
        cluster.admin.configure(policy="static")
    (table,) = (table for table in answers["/api/tables"] if table["name"] == "watched")
    assert table["rows"] == max(copy["rows"] for copy in table["copies"]) == 5000


def test_the_sql_box_shows_exact_values_and_the_start_of_a_long_result(web):
    _, answer = web.sql(
        """SET TimeZone = 'Asia/Tokyo';
        SELECT 9007199254740993 AS a, NULL AS a, '2024-01-01 00:00Z'::TIMESTAMPTZ,
            'infinity'::DATE, [1, 2], repeat('x', 3000000)"""
    )
    ((*values, long),) = answer["rows"]
    assert values == ["9007199254740993", None, "2024-01-01 09:00:00+09", "infinity", "[1, 2]"]
    assert long.endswith("x…")
    assert len(long) < sql_box.CHARACTERS_MAX
    _, answer = web.sql("FROM range(1000000000000)")
    assert (len(answer["rows"]), answer["has_more"]) == (sql_box.ROWS_MAX, True)
    assert web.get(f"/api/queries/{answer['query_id']}")["state"] != "running"


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/api/sql", b"SELEC 1", 400, "SELEC"),
        ("/api/sql", b"SELECT '\xff'", 400, "UTF-8"),
        ("/api/sql", b"BEGIN; CREATE SCHEMA never", 400, "no COMMIT"),
        ("/api/sql", b"FROM read_csv('x.csv')", 403, "read_csv"),
        ("/api/nodes/nobody/awake", b"", 404, "nobody"),
        ("/api/queries/999999999", None, 404, "not in the history"),
        ("/api/timeline?seconds=x", None, 400, "one of 600"),
    ],
)
def test_a_bad_request_gets_one_line(web, path, body, status, cause):
    answered, answer = web.call(path, body)
    assert answered == status
    (line,) = answer["error"].splitlines()
    assert cause in line


def test_a_statement_stops_when_it_is_cancelled_or_its_token_revoked(cluster, web):
    user = Web(cluster, cluster.admin.create_token("brief", "read-only"))
    with ThreadPoolExecutor() as pool:
        cancelled = pool.submit(web.sql, ENDLESS.format("by_button"))
        revoked = pool.submit(user.sql, ENDLESS.format("by_token"))
        (query,) = eventually(lambda: found(web, "by_button", "running"))
        eventually(lambda: found(web, "by_token", "running"))
        assert metrics(web)["wattdb_active_queries", "running"] == 2
        web.call(f"/api/queries/{query['id']}/cancel", b"")
        cluster.admin.revoke_token("brief")
    assert "cancelled" in cancelled.result()[1]["error"]
    assert revoked.result()[0] == 403
    assert found(web, "by_token", "cancelled")


def test_a_statement_stops_when_its_browser_hangs_up(web):
    body = ENDLESS.format("by_leaving")
    host, port = web.address.split(":")
    with socket.create_connection((host, port)) as browser:
        browser.sendall(
            f"POST /api/sql HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {web.token}\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        eventually(lambda: found(web, "by_leaving", "running"))
    eventually(lambda: found(web, "by_leaving", "cancelled"))


def test_a_query_shows_in_the_metrics_and_the_log(cluster, web, cursor):
    cursor.execute("CREATE TABLE logged AS FROM range(5000)").fetchall()
    before = metrics(web)
    result = cursor.execute("FROM logged WHERE range < 7 AND 'private' > ''").fetch_arrow_table()
    query_id = int(result.schema.metadata[b"wattdb.query_id"])
    assert web.sql("SELECT error('bad')")[0] == 400
    grown = {key: value - before.get(key, 0) for key, value in metrics(web).items()}
    assert grown["wattdb_queries_total", "finished"] == grown["wattdb_queries_total", "failed"] == 1
    assert grown["wattdb_query_duration_seconds_count",] == 2
    assert grown["wattdb_query_rows_total",] == 7
    assert grown["wattdb_node_energy_joules_total", "master"] > 0

    log = (cluster.directory / "logs/master.log").read_text()
    (line,) = (r for r in map(json.loads, log.splitlines()) if r.get("query_id") == query_id)
    assert (line["message"], line["rows"]) == (f"query {query_id} finished", 7)
    assert "private" not in log
    assert web.token not in log


def test_health_is_checked_without_a_token(cluster):
    with grpc.insecure_channel(parse_url(cluster.url).address) as channel:
        health = health_pb2_grpc.HealthStub(channel)
        for service in ("", "arrow.flight.protocol.FlightService"):
            reply = health.Check(health_pb2.HealthCheckRequest(service=service))
            assert reply.status == reply.SERVING


def test_queries_account_for_the_work_and_the_parts_for_the_total(cursor):
    cursor.execute("CREATE TABLE numbers AS FROM range(300000)").fetchall()
    before = energy(cursor)
    for number in range(3):
        cursor.execute(
            f"SELECT max(md5(repeat(md5(range || '{number}'), 20))) AS heavy FROM numbers"
        ).fetchall()
    ((claimed,),) = cursor.execute(
        "SELECT sum(joules) FROM sys.queries WHERE sql LIKE 'SELECT max(md5%'"
    ).fetchall()

    # Queries count their own CPU time, and the nodes that of their whole processes.
    def nodes_agree():
        now = energy(cursor)
        return abs(now["other work"] - before["other work"]) < 0.25 * claimed

    eventually(nodes_agree)
    assert claimed > 0
    assert energy(cursor)["queries"] - before["queries"] > claimed * (1 - 1e-9)
    total = "SELECT sum(joules) FROM sys.nodes"
    ((earlier,),) = cursor.execute(total).fetchall()
    parts = sum(energy(cursor).values())
    ((later,),) = cursor.execute(total).fetchall()
    assert earlier < parts < later


def test_energy_totals_survive_a_crash_and_a_restart(tmp_path):
    def totals():
        with wattdb.connect(cluster.url) as connection, connection.cursor() as cursor:
            return dict(cursor.execute("SELECT name, joules FROM sys.nodes").fetchall())

    # The second profile draws next to nothing, so it cannot make up for totals that were lost.
    for name, watts in (("large", 1e6), ("small", 1)):
        (tmp_path / f"{name}.toml").write_text(
            f"idle_w = {watts}\npeak_w = {watts + 1}\nasleep_w = 0\n"
            "wake_s = 0\nsuspend_s = 0\nswitch_w = 0\n"
        )
    directory = tmp_path / "cluster"
    options = {"storage": 1, "processing": 0, "policy": "static"}
    with LocalCluster(directory, profile=str(tmp_path / "large.toml"), **options) as cluster:
        scraped = metrics(Web(cluster))["wattdb_node_energy_joules_total", "master"]
        cluster.restart_master()
        stored = json.loads((directory / "master/energy.json").read_text())
        assert stored["nodes"]["master"]["joules"] >= scraped
        before = totals()
    with LocalCluster(directory, profile=str(tmp_path / "small.toml")) as cluster:
        after = totals()
    assert all(after[name] >= joules > 0 for name, joules in before.items())
