"""Takes one machine through its checks, and leaves it pinned as it was."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from typing import Any

from wattdb.admin import Admin
from wattdb.doctor import findings
from wattdb.doctor.findings import Facts, Finding
from wattdb_common.errors import UnavailableError
from wattdb_common.units import format_time

_METER_S = 8.0
_HOW_TO_WAKE = {
    "freeze": "See its log.",
    "suspend": "Start it by hand. Turn on Wake-on-LAN in its firmware, and turn off ErP.",
    "halt": "Start it by hand. Check that its switch feeds it, and that it boots on power.",
}


def check_master(admin: Admin, master: Facts) -> Iterator[Finding]:
    own = {f"{name}_version": metadata.version(name) for name in ("wattdb", "duckdb")}
    yield findings.judge_versions(master, own, "this machine")
    yield from findings.judge_link(master)
    yield findings.judge_disk(master)
    yield findings.judge_meter(_metered_row(admin, "master"))
    yield from findings.judge_cluster(master, {row["name"] for row in admin.nodes()})


def check_node(admin: Admin, name: str, master: Facts, *, sleep: bool) -> Iterator[Finding]:
    with keeping_pin(admin, name):
        try:
            admin.pin(name, "awake")
            facts = admin.examine(name)
        except UnavailableError as error:
            remedy = "Check its power, its cable and its log: `journalctl -u wattdb` on a board."
            yield Finding("reach", "problem", str(error), remedy)
            return
        yield Finding("reach", "ok", f"it answers in {format_time(facts['round_trip_s'])}")
        yield findings.judge_versions(facts, master, "the master")
        yield from findings.judge_link(facts)
        yield findings.judge_clock(facts)
        row = _metered_row(admin, name)
        if row["role"] == "storage":
            yield findings.judge_disk(facts)
        yield findings.judge_swap(facts)
        yield findings.judge_meter(row)
        if facts["sleep"] == "never":
            yield Finding("sleep", "ok", "it is set never to sleep")
        elif facts["cannot_wake"]:
            remedy = "Mend that, for until then it stays awake."
            yield Finding("sleep", "problem", facts["cannot_wake"], remedy)
        elif sleep:
            yield _sleep_and_wake(admin, name, facts)


@contextmanager
def keeping_pin(admin: Admin, name: str) -> Iterator[None]:
    pin = admin.node(name)["pin"]
    try:
        yield
    finally:
        admin.pin(name, pin, wait=False)


def timed_pin(admin: Admin, name: str, pin: Any) -> float:
    started_at = time.monotonic()
    admin.pin(name, pin)
    return time.monotonic() - started_at


def _sleep_and_wake(admin: Admin, name: str, facts: Facts) -> Finding:
    try:
        suspend_s = timed_pin(admin, name, "asleep")
    except UnavailableError as error:
        remedy = "See its log: `journalctl -u wattdb -u wattdb-sleep` on a board."
        return Finding("sleep", "problem", str(error), remedy)
    try:
        wake_s = timed_pin(admin, name, "awake")
    except UnavailableError as error:
        return Finding("sleep", "problem", str(error), _HOW_TO_WAKE[facts["sleep"]])
    imitated = ", imitated" if facts["sleep"] == "freeze" else ""
    found = f"asleep in {format_time(suspend_s)}, awake in {format_time(wake_s)}{imitated}"
    if not imitated and wake_s > 1.5 * facts["profile"]["wake_s"] + 2:
        remedy = f"Its profile expects a quicker wake: `wattdb doctor --calibrate {name}`."
        return Finding("sleep", "warning", found, remedy)
    return Finding("sleep", "ok", found)


def _metered_row(admin: Admin, name: str) -> Facts:
    """A counter needs two readings after a wake."""
    deadline = time.monotonic() + _METER_S
    while True:
        row = admin.node(name)
        undecided = row["meter"] and row["energy_source"] != "measured" and ":" not in row["meter"]
        if not undecided or time.monotonic() > deadline:
            return row
        time.sleep(0.2)
