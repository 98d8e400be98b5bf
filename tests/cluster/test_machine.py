"""Pacing, the look at the disk, and the energy model's bookkeeping."""

import os
import subprocess
import sys

import pytest

from wattdb_common.machine import usable_cores, usable_memory_bytes
from wattdb_common.node.hardware import medium_of
from wattdb_common.profiles import load_profile
from wattdb_master.cluster import accounts
from wattdb_master.energy.messages import State

# In a process of its own, since the pacer's signal is also pytest-timeout's.
PACE_A_SPINNER = """
import psutil, signal, subprocess, sys, time
from wattdb_common.node.pacing import Pacer

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
spinner = subprocess.Popen([sys.executable, "-c", "while True: pass"])
try:
    pacer, started_at = Pacer(spinner.pid, cores=0.2), time.monotonic()
    while psutil.Process(spinner.pid).cpu_times().user < 0.3:
        if pacer.resume_at:
            time.sleep(max(0, pacer.resume_at - time.monotonic()))
        else:
            assert signal.sigtimedwait([signal.SIGALRM], 30)
        pacer.step()
    print(0.3 / (time.monotonic() - started_at))
finally:
    spinner.kill()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="pacing needs Linux")
def test_a_paced_process_advances_but_not_beyond_its_pace():
    cores_used = float(subprocess.check_output([sys.executable, "-c", PACE_A_SPINNER]))
    assert 0 < cores_used < 0.3


@pytest.mark.parametrize(
    ("disk", "rotational", "medium"),
    [("sda", 1, "spinning"), ("sda", 0, ""), ("vda", 1, ""), ("mmcblk0", 0, "memory card")],
)
def test_a_partition_of_a_spinning_disk_is_recognised(tmp_path, disk, rotational, medium):
    partition = tmp_path / "devices" / disk / f"{disk}1"
    partition.mkdir(parents=True)
    (partition / "partition").write_text("1\n")
    (partition.parent / "queue").mkdir()
    (partition.parent / "queue/rotational").write_text(f"{rotational}\n")
    assert medium_of(tmp_path, sys_root=tmp_path) in ("", "memory")

    device = tmp_path.stat().st_dev
    (tmp_path / "dev/block").mkdir(parents=True)
    (tmp_path / f"dev/block/{os.major(device)}:{os.minor(device)}").symlink_to(partition)
    assert medium_of(tmp_path, sys_root=tmp_path) == medium


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        (
            "0::/a/b",
            {"a/memory.max": 2**28, "a/b/memory.max": "max", "a/b/cpu.max": "50000 100000"},
        ),
        (
            "4:memory:/docker/1\n2:cpu,cpuacct:/docker/1",
            {
                "memory/memory.limit_in_bytes": 2**28,
                "cpu/cpu.cfs_quota_us": 100000,
                "cpu/cpu.cfs_period_us": 100000,
            },
        ),
    ],
)
def test_a_containers_limits_count(tmp_path, groups, files):
    assert usable_memory_bytes(tmp_path) > 2**28
    files = {f"sys/fs/cgroup/{name}": value for name, value in files.items()}
    for name, value in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{value}\n")
    assert (usable_cores(tmp_path), usable_memory_bytes(tmp_path)) == (1, 2**28)


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now


def test_a_start_counts_as_no_loss_against_always_on_but_a_wake_does(monkeypatch):
    monkeypatch.setattr(accounts, "time", clock := Clock())
    account = accounts.Account(profile := load_profile("atom"), cores=1, state=State.DOWN)

    def saved_after(*states):
        for state in states:
            account.enter(state)
            clock.now += 1
        return account.always_on_joules - account.joules

    assert saved_after(State.WAKING, State.AWAKE) == 0
    assert saved_after(State.ASLEEP, State.WAKING) == 2 * profile.idle_w - 2.5 - 26


def test_joules_follow_state_and_work(monkeypatch):
    monkeypatch.setattr(accounts, "time", clock := Clock())
    account = accounts.Account(load_profile("atom"), cores=0.5, state=State.AWAKE)
    clock.now += 10
    account.add_work(cpu_s=2.5, cpu=0.5)
    assert (account.watts, account.joules) == (24, 10 * 24)
    for state, seconds in ((State.SUSPENDING, 2), (State.ASLEEP, 100), (State.WAKING, 3)):
        account.enter(state)
        clock.now += seconds
    account.add_work(cpu_s=1, cpu=1)
    assert account.joules == 10 * 24 + 2 * 26 + 100 * 2.5 + 3 * 26
    assert account.cpu_s == 3.5
