"""Turns a stretch of a recording into the figures that policies are compared by."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from wattdb_bench.energy.costs import MeasuredCosts
from wattdb_bench.energy.replay import Recording
from wattdb_common.profiles import Profile
from wattdb_master.energy.power import floor_joules


@dataclass(frozen=True, kw_only=True)
class Measures:
    seconds: float
    joules: float
    floor_joules: float
    watts: float
    waste_watts: float
    joules_per_query: float | None
    queries_per_s: float
    """Of those answered within the stretch, whenever they arrived."""
    queries: int
    """Those that arrived within it. The latencies and the share on time are theirs."""
    unanswered: int
    on_time: float
    latency_p50_s: float | None
    latency_p95_s: float | None
    latency_p99_s: float | None
    """None if there was no query, or the one at that rank was never answered."""
    wakes: int


@dataclass(frozen=True)
class Yardstick:
    master: Profile
    nodes: Sequence[Profile]
    costs: MeasuredCosts
    latency_target_s: float
    work_share: float = 1.0
    """How much of the costs the floor counts: see `least_work_share`."""

    def measure(self, recording: Recording, from_s: float = 0, to_s: float = math.inf) -> Measures:
        samples = [sample for sample in recording.samples if from_s <= sample.second <= to_s]
        first, last = samples[0], samples[-1]
        seconds, joules = last.second - first.second, last.joules - first.joules
        served = [
            request
            for request in recording.requests
            if request.latency_s is not None and from_s <= request.second + request.latency_s < to_s
        ]
        latencies_s = sorted(
            math.inf if request.latency_s is None else request.latency_s
            for request in recording.requests
            if from_s <= request.second < to_s
        )
        work_s = self.work_share * sum(self.costs.work_s(request.query) for request in served)
        floor = floor_joules(self.master, self.nodes, seconds, work_s)
        late = sum(latency_s > self.latency_target_s for latency_s in latencies_s)
        return Measures(
            seconds=seconds,
            joules=joules,
            floor_joules=floor,
            watts=joules / seconds,
            waste_watts=(joules - floor) / seconds,
            joules_per_query=joules / len(served) if served else None,
            queries_per_s=len(served) / seconds,
            queries=len(latencies_s),
            unanswered=latencies_s.count(math.inf),
            on_time=1 - late / max(len(latencies_s), 1),
            latency_p50_s=_percentile(latencies_s, 0.5),
            latency_p95_s=_percentile(latencies_s, 0.95),
            latency_p99_s=_percentile(latencies_s, 0.99),
            wakes=last.wakes - first.wakes,
        )


def least_work_share(costs: MeasuredCosts, recordings: Iterable[Recording]) -> float:
    """The least CPU time that any run's nodes took, as a share of its queries' costs.

    A machine's speed drifts, and a floor above what some run really did would be no floor.
    """
    shares = [1.0]
    for each in recordings:
        answered = (request for request in each.requests if request.latency_s is not None)
        if expected_s := sum(costs.cpu_s[request.query] for request in answered):
            shares.append((each.samples[-1].node_cpu_s - each.samples[0].node_cpu_s) / expected_s)
    return min(shares)


def _percentile(ordered: list[float], share: float) -> float | None:
    value = ordered[math.ceil(share * len(ordered)) - 1] if ordered else math.inf
    return value if value < math.inf else None
