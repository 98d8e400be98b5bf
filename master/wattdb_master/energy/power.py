"""The power model, and the measures built on it: floor, waste and proportionality."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from wattdb_common.profiles import Profile
from wattdb_master.energy.messages import State


def node_watts(profile: Profile, state: State, cpu: float) -> float:
    """The modelled draw of a node that uses the share `cpu` of its cores.

    A node that is down may well be running, so it is charged as idle.
    """
    if state is State.ASLEEP:
        return profile.asleep_w
    if state in (State.WAKING, State.SUSPENDING):
        return profile.peak_w
    return profile.idle_w + (profile.peak_w - profile.idle_w) * min(cpu, 1.0)


def base_watts(master: Profile) -> float:
    """The master and the switch, which never sleep."""
    return master.idle_w + master.switch_w


def floor_joules(
    master: Profile, nodes: Sequence[Profile], seconds: float, node_work_s: float
) -> float:
    """The least that any policy could use. Energy above it is waste.

    `node_work_s` is how long the queries would take, each run whole and alone on one node. For
    that long one node draws its peak power in place of its sleep power.
    """
    asleep_w = sum(node.asleep_w for node in nodes)
    working_w = min(node.peak_w - node.asleep_w for node in nodes)
    return (base_watts(master) + asleep_w) * seconds + working_w * node_work_s


def proportionality(curve: Iterable[tuple[float, float]]) -> float:
    """Score (load, watts) points, from idle to peak load: 1 for a line through zero, 0 if flat."""
    points = sorted(curve)
    peak_load, peak_w = points[-1]
    area = sum((b[0] - a[0]) * (a[1] + b[1]) / 2 for a, b in pairwise(points))
    ideal_area = peak_load * peak_w / 2
    return 1 - (area - ideal_area) / ideal_area
