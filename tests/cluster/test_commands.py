"""The local cluster, through the commands that people type."""

import json
import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from tests.cluster.processes import (
    error_of,
    eventually,
    is_frozen,
    is_gone,
    processes_in,
    start_wattdb,
    wattdb,
)
from wattdb.admin import Admin
from wattdb.discovery import url_in
from wattdb.local import LocalCluster
from wattdb_common.errors import ForbiddenError, InvalidError
from wattdb_common.running_master import find_master

ONE_NODE = ["--storage", 1, "--processing", 0, "--policy", "static"]


@pytest.fixture
def directory(tmp_path):
    yield tmp_path / "a cluster"
    for process in processes_in(tmp_path):
        process.kill()


def nodes(directory):
    return {node["name"]: node for node in Admin(url_in(directory)).nodes()}


def test_a_day_with_a_detached_cluster(directory):
    wattdb("up", "--dir", directory, "--detach", *ONE_NODE, "--profile", "n100", "--threads", 3)
    url = wattdb("url", WATTDB_DIR=directory).strip()
    listed = json.loads(wattdb("status", "--format", "json", WATTDB_URL=url))["nodes"]
    assert [(node["name"], node["state"], node["energy_source"]) for node in listed] == [
        ("master", "awake", "modelled"),
        ("storage-1", "awake", "modelled"),
    ]
    assert "already running" in error_of("up", "--dir", directory)
    assert "another master is already running" in error_of("serve", "master", "--dir", directory)
    assert "the cluster has storage-1" in error_of("node", "wake", "storage-9", "--url", url)

    wattdb("node", "suspend", "storage-1", "--dir", directory)
    assert is_frozen(listed[1]["pid"])
    assert "0 of 1 nodes awake" in wattdb("status", "--dir", directory)
    secret = url.partition("token=")[2].encode()
    for path in (path for path in directory.rglob("*") if path.is_file()):
        assert secret not in path.read_bytes() or path.stat().st_mode & 0o077 == 0

    running = processes_in(directory)
    assert len(running) == 4
    wattdb("down", "--url", url)
    assert all(map(is_gone, running))
    assert "no cluster is running" in error_of("status", "--dir", directory)

    wattdb("up", "--dir", directory, "--detach", "--storage", 2)
    assert url_in(directory) == url
    added = nodes(directory)["storage-2"]
    assert (added["profile"], added["cores"], added["state"]) == ("n100", 3, "awake")
    wattdb("down", "--dir", directory)
    assert "wattdb node remove" in error_of("up", "--dir", directory, "--storage", 1)


@pytest.mark.parametrize("ending", ["ctrl-c", "kill up", "kill master", "kill card, then ctrl-c"])
def test_no_process_is_left_behind_even_a_frozen_one(directory, ending):
    up = start_wattdb("up", "--dir", directory, *ONE_NODE)
    assert "WattDB is up" in up.stdout.readline()
    Admin(url_in(directory)).pin("storage-1", "asleep")
    running = psutil.Process(up.pid).children(recursive=True)
    assert len(running) == 3
    pids = {name: node["pid"] for name, node in nodes(directory).items()}

    if ending == "kill up":
        up.kill()
    elif ending == "kill master":
        os.kill(pids["master"], signal.SIGKILL)
    else:
        if ending.startswith("kill card"):
            psutil.Process(pids["storage-1"]).parent().kill()
        up.send_signal(signal.SIGINT)
    _, errors = up.communicate()
    eventually(lambda: all(map(is_gone, running)))
    assert find_master(directory / "master") is None
    if ending == "kill master":
        assert (up.returncode, errors[:36]) == (1, "error: master was killed by signal 9")
    elif ending != "kill up":
        assert (up.returncode, errors) == (0, "")


def test_a_failed_start_says_why_leaves_no_process_and_stores_no_option(directory):
    assert "no policy 'lazy'" in error_of("up", "--dir", directory, "--detach", "--policy", "lazy")
    assert processes_in(directory) == []
    (directory / "storage-3").write_text("in the way")
    assert "storage-3 cannot run" in error_of("up", "--dir", directory, "--storage", 3)
    assert processes_in(directory) == []
    with LocalCluster(directory) as cluster:
        assert set(cluster.pids()) == {"master", "storage-1", "storage-2", "processing-1"}
        assert cluster.admin.configure()["policy"] == "adaptive"


def test_mistakes_get_one_line(directory):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port} is already in use" in error_of(
            "up", "--dir", directory, "--port", port
        )
    for arguments, words in [
        (["up", "--node-memory", "plenty"], "'plenty' is not a size"),
        (["up", "--storage", "0"], "--storage must be from 1"),
        (["up", "--storge", "2"], "--storage"),
        (["up", "--profile", "pi6"], "no profile 'pi6'"),
        (["serve", "storage", "--config", "missing.toml"], "missing.toml does not exist"),
        (["down"], "no cluster is running"),
        (["status", "--url", f"grpc://127.0.0.1:{port}?token=x"], "cannot be reached"),
        (["stats"], "No such command"),
    ]:
        assert words in error_of(*arguments, WATTDB_DIR=directory)


def test_the_python_api_steers_a_cluster_and_a_removed_node_stays_away(directory):
    with LocalCluster(directory, storage=1, processing=2, policy="static") as cluster:
        admin = cluster.admin
        before = admin.configure(latency_target_s=5, policy="threshold")
        assert admin.configure(**before)["latency_target_s"] == 5
        assert admin.configure()["policy"] == "static"
        with pytest.raises(InvalidError, match="did you mean power_cap_w"):
            admin.configure(power_cap=1)
        with pytest.raises(ForbiddenError):
            Admin(cluster.url + "0").nodes()

        pids = cluster.pids()
        leaver = psutil.Process(pids["processing-1"])
        admin.remove("processing-1")
        eventually(lambda: is_gone(leaver))
        cluster.restart_master()
        eventually(lambda: cluster.pids().get("storage-1") == pids["storage-1"])
        assert cluster.pids()["master"] != pids["master"]
    with LocalCluster(directory) as cluster:
        assert list(nodes(directory)) == ["master", "storage-1", "processing-2"]
    with LocalCluster(directory, processing=0):
        assert list(nodes(directory)) == ["master", "storage-1"]


def test_serve_runs_a_cluster_from_configuration_files(tmp_path, directory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "master.toml").write_text(f"port = 0\ncontrol_port = {port}")
    (tmp_path / "node.toml").write_text(f'name = "board"\nmaster = "127.0.0.1:{port}"')
    master = start_wattdb(
        "serve", "master", "--config", tmp_path / "master.toml", "--dir", directory
    )
    eventually(lambda: find_master(directory / "master"))
    node = start_wattdb("serve", "storage", "--config", tmp_path / "node.toml", "--dir", directory)
    eventually(lambda: nodes(directory).get("board", {}).get("state") == "awake")
    assert "did not start this cluster" in error_of("down", "--dir", directory)
    for process in (node, master):
        process.terminate()
        process.communicate()
        assert process.returncode == 0
    assert processes_in(directory) == []


@pytest.mark.parametrize(
    ("modules", "too_heavy"),
    [
        ("wattdb_common.node.card", {"duckdb", "grpc", "psutil", "pyarrow"}),
        ("wattdb_common.node.process, wattdb_storage.node, wattdb_processing.node", {"sqlglot"}),
    ],
)
def test_a_node_loads_nothing_that_only_others_need(modules, too_heavy):
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {*too_heavy, "pydantic", "rich", "typer", "wattdb", "wattdb_master"} & set(loaded)


def test_a_user_s_policy_may_import_pandas(directory, tmp_path):
    policy = "import pandas\nfrom wattdb_master.energy.policies.rivals import Static"
    (tmp_path / "mine.py").write_text(policy)
    options = ["--storage", 1, "--processing", 0, "--policy", "mine:Static"]
    wattdb("up", "--dir", directory, "--detach", *options, PYTHONPATH=tmp_path)
    assert wattdb("sql", "FROM range(41, 42)", "--format", "csv", "--dir", directory).endswith(
        "41\n"
    )
