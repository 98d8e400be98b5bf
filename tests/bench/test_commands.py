"""The commands, as users run them, on real clusters with very little data."""

import json
import subprocess
import sysconfig
from pathlib import Path

import pytest

import wattdb
from wattdb.local import LocalCluster

WATTDB = Path(sysconfig.get_path("scripts")) / "wattdb"
QUICK_BOARD = """
idle_w = 20
peak_w = 25
asleep_w = 1
wake_s = 0.1
suspend_s = 0.1
switch_w = 5
"""


def bench(directory, arguments):
    command = [WATTDB, "bench", *arguments.split()]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True)


def figures(directory, arguments):
    (directory / "quick.toml").write_text(QUICK_BOARD)
    run = bench(directory, f"{arguments} --scale 0.01 --json figures.json")
    assert run.returncode == 0, run.stderr
    return json.loads((directory / "figures.json").read_text()), run.stdout


def test_tpch_times_every_query_of_every_stream_and_both_refreshes(tmp_path):
    result, printed = figures(tmp_path, "tpch --copies 1 --rounds 1 --streams 2 --report page.html")
    assert [each["system"] for each in result["timings"]] == ["DuckDB", "WattDB"]
    for timings in result["timings"]:
        assert [len(times_s) for times_s in timings["queries_s"].values()] == [2] * 22
        assert list(result["refreshes_s"][timings["system"]]) == ["RF1", "RF2"]
    assert "Derived from TPC-H" in printed
    assert "Like for like" in (tmp_path / "page.html").read_text()


def test_energy_charges_each_policy_for_the_same_arrivals(tmp_path):
    result, printed = figures(
        tmp_path,
        "energy --workload scans --storage 2 --profile quick.toml --pace 0.1 --peak-load 0.3 "
        "--duration 2s --latency-target 1s --seed 3",
    )
    always_on, adaptive = result["runs"]
    arrivals = [
        [(each["query"], each["second"]) for each in run["recording"]["requests"]]
        for run in result["runs"]
    ]
    assert arrivals[0] == arrivals[1] != []
    assert always_on["trace"]["watts"] >= 20 + 5 + 2 * 20
    assert always_on["trace"]["wakes"] == 0
    assert adaptive["recording"]["samples"][0]["states"] == ["asleep", "asleep"]
    assert adaptive["trace"]["wakes"] > 0
    assert (result["format_version"], result["options"]["seed"]) == (1, 3)
    assert "Joules are modelled" in printed
    assert (tmp_path / "energy-report.html").exists()


def test_a_borrowed_cluster_is_left_as_it_was_found_and_its_token_is_kept_secret(tmp_path):
    with LocalCluster(tmp_path / "cluster", storage=2, processing=0, policy="static") as cluster:
        with wattdb.connect(cluster.url) as connection, connection.cursor() as cursor:
            cursor.execute("CREATE TABLE orders AS SELECT 7 AS mine")
        cluster.admin.pin("storage-2", "awake")
        before = cluster.admin.configure()

        result, printed = figures(
            tmp_path,
            f"throughput --url {cluster.url} --workload sorts --nodes 1 --warm-up 0 --duration 1s "
            "--latency-target 0.2s",
        )

        assert result["runs"][0]["woken"] == {"storage": 1, "processing": 0}
        assert cluster.url.rpartition("=")[2] not in json.dumps(result) + printed
        assert cluster.admin.configure() == before
        assert [node["pin"] for node in cluster.admin.nodes()[1:]] == ["auto", "awake"]
        with wattdb.connect(cluster.url) as connection, connection.cursor() as cursor:
            cursor.execute("SELECT table_schema, table_name FROM information_schema.tables")
            assert [row for row in cursor.fetchall() if row[0] != "sys"] == [("main", "orders")]
            cursor.execute("FROM orders")
            assert cursor.fetchall() == [(7,)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("energy --policy thrifty", "no policy 'thrifty'"),
        ("energy --static 7", "cannot use 7 nodes: the cluster has 6"),
        ("energy --trace missing.csv", "cannot read missing.csv"),
        ("energy --report missing/page.html", "cannot write missing/page.html"),
        ("throughput --duration 0", "--duration must be from 1 s"),
        ("tpch --dir nowhere", "no cluster is running"),
        ("tpch --dir nowhere --storage 3", "--storage cannot change a running cluster"),
    ],
)
def test_a_mistake_is_named_in_one_line_before_any_work(command, arguments, cause):
    (line,) = command(f"bench {arguments}").splitlines()
    assert cause in line
