"""The live control loop in this process, with real nodes behind their network cards."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace

import duckdb
import psutil
import pytest

from tests.cluster.processes import eventually, is_frozen, is_gone
from tests.cluster.rig import NEEDS, NODE, QUERY, TOKEN, refusal_of
from wattdb_common.cancellation import Cancellation
from wattdb_common.errors import (
    CancelledError,
    ConflictError,
    InvalidError,
    LimitError,
    UnavailableError,
    UnsupportedError,
)
from wattdb_common.proto import control_pb2, control_pb2_grpc
from wattdb_common.rpc import open_channel, watt_errors
from wattdb_master.cluster.grants import RefusedError
from wattdb_master.connections import limits

QUICK_POWER_OFF = """
idle_w = 2
peak_w = 5
asleep_w = 0
wake_s = 0.5
suspend_s = 0.3
switch_w = 0
powers_off = true
"""


def test_a_suspended_node_is_frozen_and_a_query_wakes_it(rig):
    rig.add_node()
    pid = rig.row()["pid"]
    rig.cluster.pin(NODE, "asleep", wait=True)
    eventually(lambda: is_frozen(pid))
    assert (rig.row()["pid"], rig.row()["watts"]) == (pid, 0)
    with pytest.raises(UnavailableError):
        rig.cluster.channel(NODE)

    with rig.cluster.acquire(QUERY, Cancellation()) as grant:
        assert grant.storage == (NODE,)
        assert not is_frozen(pid)
        assert rig.row()["wakes"] == 1
        assert rig.states()[-5:] == ["draining", "suspending", "asleep", "waking", "awake"]


def test_a_board_that_powers_off_ends_and_boots_again(rig):
    (rig.directory / "quick.toml").write_text(QUICK_POWER_OFF)
    rig.add_node(profile=str(rig.directory / "quick.toml"))
    first = psutil.Process(rig.row()["pid"])
    rig.cluster.pin(NODE, "asleep", wait=True)
    eventually(lambda: is_gone(first))
    assert (rig.row()["pid"], rig.row()["profile"]) == (None, "quick")
    rig.cluster.pin(NODE, "awake", wait=True)
    assert rig.row()["pid"] not in (None, first.pid)


def test_a_node_with_a_hold_is_not_suspended(rig):
    rig.add_node()
    with rig.cluster.hold(NEEDS, Cancellation()):
        rig.cluster.pin(NODE, "asleep", wait=False)
        assert rig.row()["state"] in ("awake", "draining")
    rig.reach("asleep")
    with pytest.raises(RefusedError):
        rig.cluster.hold(NEEDS, Cancellation(), wake=False)


def test_a_killed_node_is_missed_and_brought_back_by_a_wake(rig):
    rig.add_node()
    before = rig.cluster.node(NODE)
    os.kill(rig.row()["pid"], signal.SIGKILL)
    eventually(lambda: "down" in rig.states())
    with rig.cluster.acquire(QUERY, Cancellation()):
        after = rig.cluster.node(NODE)
    assert after.boot_id != before.boot_id
    assert after.disk_id == before.disk_id


def test_a_node_killed_in_its_sleep_still_wakes(rig):
    rig.add_node()
    rig.cluster.pin(NODE, "asleep", wait=True)
    os.kill(rig.row()["pid"], signal.SIGKILL)
    rig.cluster.pin(NODE, "awake", wait=True)
    assert rig.cluster.node(NODE).awake


def test_no_work_comes_before_the_catch_up_and_a_wait_can_be_cancelled(rig):
    catching_up, caught_up = threading.Event(), threading.Event()
    rig.cluster.catch_up = lambda name: (catching_up.set(), caught_up.wait())
    rig.start_node()
    assert catching_up.wait(60)
    impatient = Cancellation()
    with ThreadPoolExecutor() as pool:
        cancelled = pool.submit(rig.cluster.acquire, QUERY, impatient)
        patient = pool.submit(rig.cluster.acquire, QUERY, Cancellation())
        impatient.cancel()
        assert isinstance(cancelled.exception(60), CancelledError)
        assert not patient.done()
        caught_up.set()
        patient.result(60).release()
    # The cancelled query holds nothing.
    rig.cluster.pin(NODE, "asleep", wait=True)


def test_a_query_past_the_limit_on_queue_length_is_refused_at_once(rig, monkeypatch):
    monkeypatch.setattr(limits, "QUEUE_MAX", 3)
    catching_up, caught_up = threading.Event(), threading.Event()
    rig.cluster.catch_up = lambda name: (catching_up.set(), caught_up.wait())
    rig.start_node()
    assert catching_up.wait(60)

    def run():
        rig.cluster.acquire(QUERY, Cancellation()).release()

    with ThreadPoolExecutor(4) as pool:
        queries = [pool.submit(run) for _ in range(4)]
        refusal = next(as_completed(queries)).exception()
        caught_up.set()
    assert (type(refusal), "queue length" in str(refusal)) == (LimitError, True)
    assert [query.exception() for query in queries].count(None) == 3


def test_a_failed_catch_up_fails_the_query_by_name_but_not_the_control_loop(rig):
    rig.add_node()
    rig.cluster.pin(NODE, "asleep", wait=True)
    rig.cluster.catch_up = lambda name: 1 / 0
    with pytest.raises(RefusedError, match=NODE) as refusal:
        rig.cluster.acquire(QUERY, Cancellation())
    assert refusal.value.holders == {NODE}
    rig.cluster.catch_up = lambda name: None
    rig.cluster.pin(NODE, "awake", wait=True)


def test_a_restarted_master_finds_running_nodes_and_wakes_sleeping_ones(rig):
    rig.start_node("storage-2")
    rig.add_node()
    rig.reach("awake", "storage-2")
    pid = rig.row()["pid"]
    rig.cluster.pin(NODE, "asleep", wait=True)
    rig.cluster.close()

    rig.start_master()
    rig.reach("awake", "storage-2")
    rig.reach("asleep")
    assert is_frozen(pid)
    assert rig.row()["pin"] == "asleep"
    with rig.cluster.acquire(QUERY, Cancellation()):
        assert rig.row()["pid"] == pid


def test_a_late_suspend_is_refused(rig):
    rig.add_node()
    agent = control_pb2_grpc.AgentStub(rig.cluster.channel(NODE))
    with pytest.raises(ConflictError), watt_errors(NODE):
        agent.Suspend(control_pb2.SuspendRequest(name=NODE, epoch=1))
    assert agent.Probe(control_pb2.ProbeRequest(name=NODE)).memory_bytes > 0


def test_strangers_are_refused_and_say_why(rig):
    card = rig.add_node()
    namesake = rig.start_node(folder="elsewhere")
    wrong_token = rig.start_node("storage-2", token="another-clusters-token")
    assert "a node of that name is running" in refusal_of(namesake)
    assert "refused the cluster token" in refusal_of(wrong_token)

    rig.cluster.close()
    (rig.config.data_dir / "cluster.json").unlink()
    rig.start_master()
    assert "its data belongs to cluster" in refusal_of(card)
    assert rig.cluster.storage_nodes() == []


def test_another_duckdb_minor_version_is_refused(rig):
    major, minor, *_ = duckdb.__version__.split(".")
    node = control_pb2.Registration(name=NODE, duckdb_version=f"{major}.{int(minor) + 1}.0")
    with open_channel(f"127.0.0.1:{rig.config.control_port}", TOKEN) as channel:
        attend = control_pb2_grpc.MembershipStub(channel).Attend
        with pytest.raises(UnsupportedError, match="minor versions"), watt_errors("the master"):
            next(attend(iter([control_pb2.NodeMessage(registration=node)])))


def test_removal_can_be_refused_and_ends_even_a_sleeping_node(rig):
    def refuse(name):
        assert rig.cluster.node(name).leaving
        raise InvalidError("it has the only copy")

    changes = []
    rig.cluster.on_membership_change = lambda: changes.append(len(rig.cluster.storage_nodes()))
    card = rig.add_node(link_mbit=100)
    assert rig.cluster.node(NODE).link_bytes_per_s == pytest.approx(11.7e6)
    rig.cluster.pin(NODE, "asleep", wait=True)
    rig.cluster.drain_for_removal = refuse
    with pytest.raises(InvalidError, match="only copy"):
        rig.cluster.remove(NODE)
    assert not rig.cluster.node(NODE).leaving

    rig.cluster.drain_for_removal = lambda name: None
    rig.cluster.remove(NODE)
    assert "was removed" in refusal_of(card)
    eventually(lambda: changes == [1, 0])


def test_a_power_cap_set_on_a_running_cluster_suspends_a_node(rig):
    rig.start_node("storage-2")
    rig.add_node()
    rig.reach("awake", "storage-2")
    # The master and each node can draw 10 W.
    rig.cluster.configure(replace(rig.cluster.energy, power_cap_w=25), restart_policy=False)
    eventually(lambda: sorted(n.state for n in rig.cluster.storage_nodes()) == ["asleep", "awake"])


def test_a_node_on_a_spinning_disk_soon_runs_out_of_wakes(rig):
    rig.start_node("storage-2", spinning_disk=False)
    rig.add_node(spinning_disk=True)
    rig.reach("awake", "storage-2")
    for name in (NODE, "storage-2"):
        rig.cluster.pin(name, "asleep", wait=True)
        rig.cluster.pin(name, "awake", wait=True)
        rig.cluster.pin(name, "auto", wait=True)
    rig.cluster.configure(replace(rig.cluster.energy, power_cap_w=15), restart_policy=False)
    rig.reach("asleep", "storage-2")
    assert rig.row()["state"] == "awake"
