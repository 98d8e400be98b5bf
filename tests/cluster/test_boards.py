"""Nodes that take themselves for whole boards. Stand-in commands stop only their own process."""

import signal
import socket
import threading
import time
from contextlib import closing

import pytest

from tests.cluster import stand_ins
from tests.cluster.processes import eventually, is_frozen
from tests.cluster.rig import NODE, QUERY
from tests.cluster.stand_ins import PASSWORD
from wattdb_common.cancellation import Cancellation
from wattdb_common.config import BoardConfig
from wattdb_common.devices import sampler
from wattdb_common.devices.commands import Commands
from wattdb_common.devices.http import Shelly
from wattdb_common.devices.sensors import Hwmon
from wattdb_common.errors import UnavailableError, UnsupportedError
from wattdb_master.cluster import halts, members

MAC = "02:00:00:aa:bb:cc"
SUSPEND = ("/bin/sh", "-c", "kill -STOP $PPID")
HALT = ("/bin/sh", "-c", "kill -TERM $PPID")


@pytest.fixture(autouse=True)
def _in_a_hurry(monkeypatch):
    monkeypatch.setattr(members.Member, "POWER_OFF_S", 0.05)
    monkeypatch.setattr(halts, "_KNOCK_S", 0.1)
    monkeypatch.setattr(sampler, "PERIOD_S", 0.05)


@pytest.fixture
def device(stack):
    return stack.enter_context(closing(stand_ins.ShellyPlug()))


@pytest.fixture
def plug(device):
    return Shelly(host=device.host, password=PASSWORD, timeout_s=30)


@pytest.fixture
def nic():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as nic:
        nic.bind(("127.0.0.1", 0))
        nic.settimeout(60)
        yield nic


def drop_off_the_network(address, stack):
    """Loopback refuses a closed port at once, but ignores one whose queue is full."""
    host, port = address.split(":")
    stack.enter_context(socket.create_server((host, int(port)), backlog=0))
    stack.enter_context(socket.create_connection((host, int(port))))


def test_a_board_suspends_and_the_magic_packet_brings_it_back(rig, nic):
    wake_port = nic.getsockname()[1]
    node = rig.add_node(sleep="suspend", sleep_command=SUSPEND, mac=MAC, wake_port=wake_port)
    rig.cluster.pin(NODE, "asleep", wait=True)
    eventually(lambda: is_frozen(node.pid))
    rig.cluster.pin(NODE, "awake", wait=False)
    assert nic.recv(200) == b"\xff" * 6 + b"\x02\0\0\xaa\xbb\xcc" * 16
    node.send_signal(signal.SIGCONT)
    rig.reach("awake")
    assert rig.row()["pid"] == node.pid


def test_a_board_that_sleeps_through_its_wake_is_not_put_to_sleep_again(rig, nic, monkeypatch):
    monkeypatch.setattr(members, "_OVERSLEPT_S_MIN", 0)
    wake_port = nic.getsockname()[1]
    node = rig.add_node(sleep="suspend", sleep_command=SUSPEND, mac=MAC, wake_port=wake_port)
    rig.cluster.pin(NODE, "asleep", wait=True)
    eventually(lambda: is_frozen(node.pid))
    rig.cluster.pin(NODE, "awake", wait=False)
    nic.recv(200)
    node.send_signal(signal.SIGCONT)
    rig.reach("awake")
    with pytest.raises(UnsupportedError, match="once failed to wake"):
        rig.cluster.pin(NODE, "asleep", wait=True)
    rig.cluster.forgive(NODE)
    rig.cluster.pin(NODE, "asleep", wait=True)


def test_a_node_with_no_way_to_wake_is_never_put_to_sleep(rig):
    cases = {
        "no-mac": ("suspend", SUSPEND, "MAC address"),
        "no-switch": ("halt", HALT, "has no switch"),
        "told-not-to": ("never", (), "never"),
    }
    for name, (sleep, command, _) in cases.items():
        rig.start_node(name, sleep=sleep, sleep_command=command)
    for name, (*_, words) in cases.items():
        rig.reach("awake", name)
        assert not rig.cluster.member(name).spec().can_wake
        with pytest.raises(UnsupportedError, match=words):
            rig.cluster.pin(name, "asleep", wait=True)


@pytest.mark.parametrize(
    ("fault", "words"), [("error", "HTTP status 500"), ("wrong outlet", "another board's")]
)
def test_a_node_whose_switch_does_not_work_stays_awake(make_rig, device, plug, fault, words):
    rig = make_rig(boards={NODE: BoardConfig(switch=plug)})
    node = rig.add_node(sleep="halt", sleep_command=HALT)
    device.fault, device.outlets[1] = fault, fault != "wrong outlet"
    with pytest.raises(UnavailableError, match=f"is awake: did not suspend: .*{words}"):
        rig.cluster.pin(NODE, "asleep", wait=True)
    assert node.poll() is None


def test_a_halt_that_fails_leaves_the_power_on(make_rig, device, plug):
    rig = make_rig(boards={NODE: BoardConfig(switch=plug, halt_wait_s=0.01)})
    device.on_switch = pytest.fail
    rig.add_node(sleep="halt", sleep_command=("/bin/sh", "-c", "exit 1"))
    with pytest.raises(UnavailableError, match="is awake: did not suspend"):
        rig.cluster.pin(NODE, "asleep", wait=True)
    assert (device.outlets[1], rig.cluster.member(NODE).record.halting_at) == (True, "")


@pytest.mark.parametrize("master_restarts", [False, True])
def test_power_is_cut_only_once_the_halt_has_finished(
    make_rig, device, plug, stack, master_restarts
):
    board = BoardConfig(switch=plug, meter=plug, halt_wait_s=0.3, halted_below_w=2)
    rig = make_rig(boards={NODE: board})
    node = rig.add_node(sleep="halt", sleep_command=HALT)
    address = rig.cluster.address(NODE)
    cut = threading.Event()
    device.on_switch = lambda on: cut.set()
    rig.cluster.pin(NODE, "asleep", wait=False)
    node.wait(60)
    eventually(lambda: rig.cluster.member(NODE).record.halting_at)
    if master_restarts:
        rig.cluster.close()
        rig.start_master()
    else:
        device.watts = 1.3
        assert not cut.wait(0.8), "its kernel still answers"
        device.watts = 4
    drop_off_the_network(address, stack)
    assert not cut.wait(0.8), "it is silent, but still draws what a running board does"
    device.watts = 1.3
    assert cut.wait(60)
    rig.reach("asleep")

    device.on_switch = lambda on: rig.start_node(sleep="halt", sleep_command=HALT)
    with rig.cluster.acquire(QUERY, Cancellation()):
        assert rig.row()["pid"] != node.pid


def test_a_node_that_merely_falls_silent_keeps_its_power(make_rig, program, tmp_path, stack):
    note = program("note", f"echo $1 >> {tmp_path}/notes")
    switch = Commands(on=(note, "on"), off=(note, "off"))
    rig = make_rig(boards={NODE: BoardConfig(switch=switch, halt_wait_s=0.01)})
    node = rig.add_node(sleep="halt", sleep_command=HALT)
    address = rig.cluster.address(NODE)
    node.kill()
    node.wait()
    drop_off_the_network(address, stack)
    rig.reach("down")
    rig.cluster.pin(NODE, "awake", wait=False)
    assert eventually(lambda: (tmp_path / "notes").exists() and (tmp_path / "notes").read_text())
    time.sleep(0.5)
    assert "off" not in (tmp_path / "notes").read_text()


def test_a_plug_measures_a_node_and_its_failure_shows(make_rig, device, plug):
    rig = make_rig(boards={NODE: BoardConfig(meter=plug)})
    rig.add_node()
    rig.cluster.pin(NODE, "asleep", wait=True)
    eventually(lambda: rig.row()["measured_joules"])
    before = rig.row()
    assert (before["watts"], before["energy_source"], before["meter"]) == (
        7.5,
        "measured",
        "shelly",
    )
    assert rig.row("master")["energy_source"] == "modelled"
    device.total_wh += 1
    after = eventually(lambda: (row := rig.row())["joules"] > before["joules"] + 3590 and row)
    measured_joules = after["measured_joules"] - before["measured_joules"]
    assert after["joules"] - before["joules"] == pytest.approx(measured_joules)

    device.fault = "error"
    eventually(lambda: rig.row()["energy_source"] == "modelled")
    assert (rig.row()["watts"], rig.row()["meter"][:18]) == (0, "shelly failed: the")
    device.fault = None
    eventually(lambda: rig.row()["energy_source"] == "measured")


def test_the_rows_add_up_to_a_meter_for_the_whole_cluster(make_rig, plug):
    rig = make_rig(cluster_meter=plug)
    rig.add_node()
    eventually(lambda: rig.row()["energy_source"] == "measured")
    rows = rig.cluster.node_rows()
    assert sum(row["watts"] for row in rows) == pytest.approx(7.5)
    assert {row["meter"] for row in rows} == {"a share of the cluster's shelly"}


def test_a_meter_on_the_board_cannot_see_it_asleep(rig, tmp_path):
    (tmp_path / "hwmon0").mkdir()
    (tmp_path / "hwmon0/name").write_text("ina219")
    (tmp_path / "hwmon0/power1_input").write_text("3300000")
    rig.add_node(meter=Hwmon(chip="ina219", path=tmp_path))
    eventually(lambda: rig.row()["measured_joules"])
    assert (rig.row()["watts"], rig.row()["energy_source"]) == (3.3, "measured")
    rig.cluster.pin(NODE, "asleep", wait=True)
    assert (rig.row()["watts"], rig.row()["energy_source"]) == (0, "modelled")
