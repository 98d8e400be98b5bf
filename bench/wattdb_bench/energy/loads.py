"""Loads over time, and the queries that arrive under them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from wattdb_bench.energy.workloads import deal
from wattdb_bench.simulator.loads import poisson_queries, scale_to_peak
from wattdb_bench.simulator.traces import read_trace
from wattdb_bench.tpch.queries import Query
from wattdb_common.errors import InvalidError

_SLOTS = 60
_QUIET_SLOTS = 4


@dataclass(frozen=True)
class Load:
    slot_s: float
    queries_per_s: list[float]
    """One for each slot."""

    @property
    def seconds(self) -> float:
        return self.slot_s * len(self.queries_per_s)

    def scaled_to(self, peak_per_s: float) -> Load:
        return Load(self.slot_s, scale_to_peak(self.queries_per_s, peak_per_s))


@dataclass(frozen=True)
class Arrival:
    second: float
    query: Query


def rise_and_fall(seconds: float) -> Load:
    """Quiet, a smooth climb to the peak and back, and quiet again."""
    busy = _SLOTS - 2 * _QUIET_SLOTS
    wave = [math.sin(math.pi * (slot + 0.5) / busy) ** 2 for slot in range(busy)]
    quiet = [0.0] * _QUIET_SLOTS
    return Load(seconds / _SLOTS, quiet + wave + quiet)


def trace_load(file: Path, seconds: float) -> Load:
    """The first minutes of a trace, at their real speed."""
    minutes = read_trace(file)[: math.ceil(seconds / 60)]
    if not any(minutes):
        raise InvalidError(f"{file} has no requests in the part that would be replayed")
    return Load(60, [requests / 60 for requests in minutes])


def draw_arrivals(load: Load, queries: Sequence[Query], seed: int) -> list[Arrival]:
    """Poisson arrivals."""
    per_slot = [per_s * load.slot_s for per_s in load.queries_per_s]
    # The generator takes each slot for a minute.
    seconds = (drawn.second * load.slot_s / 60 for drawn in poisson_queries(per_slot, seed))
    return [Arrival(*pair) for pair in zip(seconds, deal(queries, Random(seed)), strict=False)]
