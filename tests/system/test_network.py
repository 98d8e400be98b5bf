"""Each node on a host of its own, at 1 Gbit/s, with TLS and Wake-on-LAN broadcasts.

WATTDB_TEST_SCALE=1 with `pytest -s` prints times and bytes shipped.
"""

import json
import os
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from tests.cluster.processes import eventually
from tests.system.hosts import STAND_INS, Network, needs_root
from wattdb.discovery import url_in
from wattdb.urls import parse_url
from wattdb_common.running_master import find_master

SCALE = float(os.environ.get("WATTDB_TEST_SCALE", "0.02"))
NODES = ("storage-1", "storage-2", "processing-1")

pytestmark = [needs_root, pytest.mark.timeout(900)]


class Rack:
    def __init__(self, network, directory):
        self.network = network
        self.hosts = {name: network.add_host(name) for name in ("master", *NODES)}
        master = self.hosts["master"].address
        self._serve(directory, "master", 'host = "0.0.0.0"\n[energy]\npolicy = "static"')
        eventually(lambda: find_master(directory / "master"))
        self.url = replace(parse_url(url_in(directory)), host=master).url
        suspend = ["sh", "-c", '"$0" "$1" $PPID', sys.executable, str(STAND_INS / "suspend.py")]
        for name in NODES:
            settings = f'name = "{name}"\nmaster = "{master}:7440"\nthreads = 1\nmemory = "1500MB"'
            sleep = f'sleep = "suspend"\nsleep_command = {json.dumps(suspend)}\nlink_mbit = 1000'
            self._serve(directory, name, f"{settings}\n{sleep}")
        self.wait_for_all()

    def _serve(self, directory, name, settings):
        config = directory / f"{name}.toml"
        config.write_text(settings)
        serve = ["serve", name.partition("-")[0], "--config", config, "--dir", directory]
        with (directory / f"{name}.log").open("w") as log:
            self.hosts[name].start(sys.executable, "-m", "wattdb", *serve, stdout=log, stderr=log)

    def wattdb(self, *arguments, check=True):
        return self.network.operator.wattdb(*arguments, "--url", self.url, check=check)

    def start_sql(self, sql):
        command = [sys.executable, "-m", "wattdb", "sql", sql, "--format", "csv", "--url", self.url]
        return self.network.operator.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def sql(self, sql):
        return json.loads(self.wattdb("sql", sql, "--format", "json").stdout or "[]")

    def nodes(self):
        rows = json.loads(self.wattdb("status", "--format", "json").stdout)["nodes"]
        return {row["name"]: row for row in rows}

    def wait_for_all(self):
        eventually(lambda: [row["state"] for row in self.nodes().values()] == ["awake"] * 4, 120)


@pytest.fixture(scope="module")
def rack(tmp_path_factory):
    with closing(Network()) as network:
        rack = Rack(network, tmp_path_factory.mktemp("rack"))
        rack.wattdb(
            "sql",
            "CREATE TABLE spread WITH (shard_by = 'n', copies = 1) AS FROM range(1000000) r(n);"
            "CREATE TABLE doubled WITH (shard_by = 'n', copies = 2) AS FROM spread",
        )
        yield rack


def test_tpch_is_right(rack, tmp_path):
    assert rack.url.startswith("grpc+tls://")
    rounds = 3 if SCALE >= 1 else 1
    options = ["--scale", SCALE, "--copies", 1, "--rounds", rounds, "--refresh", 0]
    # It fails unless every answer equals DuckDB's.
    print(rack.wattdb("bench", "tpch", *options).stdout)
    [shipped] = rack.sql(
        "SELECT count(*) AS queries, sum(network_bytes)::BIGINT AS bytes FROM sys.queries "
        "WHERE sql LIKE '-- Q%'"
    )
    assert shipped["queries"] == 22 * (rounds + 1)
    print(f"{shipped['bytes'] / (rounds + 1) / 1e6:.1f} MB shipped in a round")


def test_an_exchange_carries_rows_that_do_not_compress(rack):
    rows = int(12_000_000 * SCALE)
    columns = ", ".join(f"hash(n, {salt}) AS c{salt}" for salt in range(4))
    rack.wattdb(
        "sql", f"CREATE TABLE noise WITH (copies = 1) AS SELECT {columns} FROM range({rows}) r(n)"
    )
    numbered = "SELECT *, row_number() OVER () AS i FROM noise"
    query = f"SELECT max(i) AS last, max(c0), max(c1), max(c2), max(c3) FROM ({numbered})"
    for _ in range(3):
        settings = "SET placement = 'processing'; SET result_cache = false"
        assert rack.sql(f"{settings}; {query}")[0]["last"] == rows
    runs = rack.sql(
        "SELECT network_bytes, elapsed_s FROM sys.queries WHERE sql LIKE 'SELECT max(i%'"
    )
    for run in runs:
        assert run["network_bytes"] > 32 * rows
        print(run, f"{run['network_bytes'] / run['elapsed_s'] / 1e6:.0f} MB/s")
    assert len(runs) == 3


def test_explain_analyze_names_the_network(rack):
    columns = ", ".join(f"hash(n, {salt})" for salt in range(24))
    [analysis] = rack.sql(f"EXPLAIN ANALYZE SELECT {columns} FROM spread")
    assert "Bottleneck: network" in analysis["explain_value"]


def test_a_broadcast_wakes_only_the_board_that_a_query_needs(rack):
    for name in NODES:
        rack.wattdb("node", "suspend", name)
    for name in NODES:
        assert "T" in rack.hosts[name].shell(f"ps -o stat= {rack.nodes()[name]['pid']}")
    assert rack.sql("SELECT max(n) AS top FROM doubled") == [{"top": 999_999}]
    assert sum(row["wakes"] for row in rack.nodes().values()) == 1
    for name in NODES:
        rack.wattdb("node", "auto", name)
    findings = json.loads(rack.wattdb("doctor", "--format", "json").stdout)["findings"]
    assert [f["node"] for f in findings if "awake in" in f["found"]] == list(NODES)
    rack.wait_for_all()


def test_a_cut_link_gives_a_retry_or_a_clear_error(rack):
    slow = "SELECT count(*) FROM {} WHERE sha256(repeat(n::TEXT, 150)) <> ''"
    lost, retried = (rack.start_sql(slow.format(table)) for table in ("spread", "doubled"))
    eventually(lambda: rack.nodes()["storage-1"]["cpu"] > 0.05)
    rack.network.connect(rack.hosts["storage-1"], False)
    late = rack.start_sql("SELECT min(n) + max(n) FROM doubled")

    assert retried.communicate()[0].split()[-1] == "1000000"
    assert late.communicate()[0].split()[-1] == "999999"
    answer, errors = lost.communicate()
    # On a very quick machine it may have ended before the cut.
    if answer.split()[-1:] != ["1000000"]:
        [error] = errors.splitlines()
        assert "storage-1" in error
        print(error)

    rack.network.connect(rack.hosts["storage-1"], True)
    rack.wait_for_all()
    assert rack.sql("SELECT max(n) AS top FROM spread") == [{"top": 999_999}]
