"""Judges what a machine says of itself. Each finding that is not fine says how to mend it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from wattdb_common.devices import METERS
from wattdb_common.units import format_size, format_time

Facts = Mapping[str, Any]

_LINK_MBIT_MIN = 1000
_CLOCK_S_MAX = 2.0
_FREE_BYTES_MIN = 1_000_000_000
_FREE_SHARE_MIN = 0.1


@dataclass(frozen=True)
class Finding:
    check: str
    verdict: Literal["ok", "warning", "problem"]
    found: str
    remedy: str = ""


def judge_versions(facts: Facts, expected: Facts, whose: str) -> Finding:
    def versions(of: Facts) -> str:
        return f"WattDB {of['wattdb_version']}, DuckDB {of['duckdb_version']}"

    if versions(facts) == versions(expected):
        return Finding("versions", "ok", versions(facts))
    found = f"{versions(facts)}, but {whose} has {versions(expected)}"
    return Finding("versions", "warning", found, "Install one release everywhere: `wattdb deploy`.")


def judge_link(facts: Facts) -> Iterator[Finding]:
    if (mbit := facts.get("link_mbit")) is None:
        return
    if mbit >= _LINK_MBIT_MIN:
        yield Finding("link", "ok", f"{mbit:g} Mbit/s")
    else:
        remedy = "Check the cable and the switch's port. Queries that move rows will be slow."
        yield Finding("link", "warning", f"{mbit:g} Mbit/s", remedy)


def judge_clock(facts: Facts) -> Finding:
    ahead_s = facts["clock_ahead_s"]
    found = f"{format_time(abs(ahead_s))} {'ahead of' if ahead_s > 0 else 'behind'} the master's"
    if abs(ahead_s) <= _CLOCK_S_MAX:
        return Finding("clock", "ok", found)
    remedy = "Run `timedatectl set-ntp true` on both. Answers are right anyway, but logs mislead."
    return Finding("clock", "warning", found, remedy)


def judge_disk(facts: Facts) -> Finding:
    disk = facts["data"]
    free_bytes, found = int(disk["free_bytes"]), _describe(disk)
    if disk["medium"] == "memory":
        return Finding("disk", "problem", found, "Put data_dir on a disk: a reboot would empty it.")
    if free_bytes < _FREE_BYTES_MIN:
        return Finding("disk", "problem", found, "Free some space, or add a storage node.")
    if free_bytes < _FREE_SHARE_MIN * int(disk["total_bytes"]):
        return Finding("disk", "warning", found, "Free some space, or add a storage node.")
    return Finding("disk", "ok", found)


def judge_swap(facts: Facts) -> Finding:
    disk = facts["swap"]
    if disk["medium"]:
        return Finding("swap", "warning", _describe(disk), "Put swap_dir on an SSD.")
    if min(int(disk["free_bytes"]), int(facts["swap_quota_bytes"])) < _FREE_BYTES_MIN:
        remedy = "Free some space, or raise swap_quota: large sorts and joins will fail."
        return Finding("swap", "warning", _describe(disk), remedy)
    return Finding("swap", "ok", _describe(disk))


def judge_meter(row: Facts) -> Finding:
    meter = row["meter"]
    if meter is None:
        return Finding("meter", "ok", "none, so its energy is modelled")
    if row["energy_source"] != "measured":
        remedy = "Check its table in the configuration. Until then this energy is modelled."
        return Finding("meter", "problem", meter, remedy)
    sees = METERS[meter.split()[-1]].sees
    return Finding("meter", "ok", f"{meter}, {row['watts']:.3g} W; it sees {sees}")


def judge_cluster(master: Facts, names: set[str]) -> Iterator[Finding]:
    if not master["encrypted"] and not master["on_loopback"]:
        remedy = "Remove tls = false, here and on the nodes."
        yield Finding("security", "warning", "tokens and rows cross the network in clear", remedy)
    for name in sorted(set(master["boards"]) - names):
        remedy = "Mend the name, or start that node."
        yield Finding("boards", "warning", f"[boards.{name}] names no node", remedy)


def _describe(disk: Facts) -> str:
    medium = f" ({disk['medium']})" if disk["medium"] else ""
    free, total = (format_size(int(disk[key])) for key in ("free_bytes", "total_bytes"))
    return f"{free} of {total} free in {disk['path']}{medium}"
