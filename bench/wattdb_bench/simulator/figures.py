"""What is reported of one simulated run."""

from dataclasses import dataclass
from typing import Self

from wattdb_bench.simulator.run import Outcome


@dataclass(frozen=True, kw_only=True)
class Figures:
    seconds: float
    joules: float
    floor_joules: float
    waste_watts: float
    queries: int
    on_time: float
    latency_p50_s: float
    latency_p95_s: float
    latency_p99_s: float
    wakes: int
    wakes_of_busiest_node: int

    @classmethod
    def of(cls, outcome: Outcome, target_s: float) -> Self:
        return cls(
            seconds=outcome.seconds,
            joules=outcome.joules,
            floor_joules=outcome.floor_joules,
            waste_watts=outcome.waste_watts,
            queries=len(outcome.latencies_s),
            on_time=outcome.on_time(target_s),
            latency_p50_s=outcome.latency_s(0.5),
            latency_p95_s=outcome.latency_s(0.95),
            latency_p99_s=outcome.latency_s(0.99),
            wakes=sum(outcome.wakes.values()),
            wakes_of_busiest_node=max(outcome.wakes.values()),
        )

    @property
    def watts(self) -> float:
        return self.joules / self.seconds if self.seconds else 0.0
