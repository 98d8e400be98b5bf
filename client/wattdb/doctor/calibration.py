"""Measures a node's power profile. What no meter can see keeps its value, marked as assumed."""

import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from statistics import fmean

from wattdb.admin import Admin
from wattdb.doctor.checkup import keeping_pin, timed_pin
from wattdb_common.devices import METERS
from wattdb_common.errors import UnavailableError
from wattdb_common.profiles import Profile

_FIGURES = ("idle_w", "peak_w", "asleep_w", "wake_s", "suspend_s", "switch_w")
_LOOKS = 20


def calibrate(admin: Admin, name: str, phase_s: float, announce: Callable[[str], None]) -> str:
    """The text of a profile. The cluster should have no other work."""
    measured: dict[str, float] = {}

    def measure(figure: str, announcement: str) -> None:
        announce(announcement)
        if (watts := _mean_watts(admin, name, phase_s)) is not None:
            measured[figure] = watts

    with keeping_pin(admin, name):
        announce("waking")
        admin.pin(name, "awake")
        facts, meter = admin.examine(name), admin.node(name)["meter"]
        # A share of the cluster's meter is itself worked out from the profile.
        metered = meter in METERS
        if metered:
            measure("idle_w", "idle")
            with ThreadPoolExecutor(1) as pool:
                burning = pool.submit(admin.burn, name, phase_s + 1)
                measure("peak_w", "at peak")
                burning.result()
        if not facts["cannot_wake"]:
            announce("suspending")
            took_s = timed_pin(admin, name, "asleep")
            # Only a halt's end is seen. After a suspend the master just waits the profile's time.
            if facts["sleep"] == "halt":
                measured["suspend_s"] = max(0, took_s - facts["cut_wait_s"])
            if metered:
                measure("asleep_w", "asleep")
            announce("waking")
            measured["wake_s"] = timed_pin(admin, name, "awake")

    figures = {key: round(measured.get(key, facts["profile"][key]), 3) for key in _FIGURES}
    if figures["peak_w"] <= figures["idle_w"] and metered:
        raise UnavailableError(
            f"the meter of {name} read {figures['idle_w']} W idle and {figures['peak_w']} W at "
            "peak: is it this node's, and was the cluster idle?"
        )
    if "asleep_w" not in measured:
        figures["asleep_w"] = min(figures["asleep_w"], figures["idle_w"])
    powers_off = facts["profile"]["powers_off"]
    Profile(name, powers_off=powers_off, **figures)
    source = f"wattdb doctor --calibrate {name}, on {date.today()}, "
    source += f"with {meter}, which sees {METERS[meter].sees}" if metered else "with no meter"
    if facts["sleep"] == "freeze":
        source += "; its sleep was imitated"
    table = figures | {
        "powers_off": powers_off,
        "sources": [source],
        "assumed": [key for key in _FIGURES if key not in measured],
    }
    # These values are written alike in JSON and TOML.
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())


def _mean_watts(admin: Admin, name: str, phase_s: float) -> float | None:
    """Over the second half of the phase, since meters lag. None unless all of it was measured."""
    time.sleep(phase_s / 2)
    rows = []
    for _ in range(_LOOKS):
        rows.append(admin.node(name))
        time.sleep(phase_s / 2 / _LOOKS)
    if any(row["energy_source"] != "measured" for row in rows):
        return None
    return fmean(row["watts"] for row in rows)
