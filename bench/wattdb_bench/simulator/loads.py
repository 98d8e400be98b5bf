"""Makes streams of queries from rates."""

import math
from collections.abc import Iterator, Sequence
from random import Random

from wattdb_bench.simulator.model import PLAIN, Kind, Query
from wattdb_common.errors import InvalidError

WORK_S_MAX = 5.0
_WORK_SIGMA = 0.8
_WORK_MU = -0.3055
"""Makes the mean work 1 s, once it is cut off at `WORK_S_MAX`."""

Mix = Sequence[tuple[float, Kind]]
"""Kinds of query that are equally likely, each with its CPU seconds."""


def mean_work_s(mix: Mix | None) -> float:
    return sum(work_s for work_s, _ in mix) / len(mix) if mix else 1.0


def poisson_queries(
    per_minute: Sequence[float], seed: int = 0, mix: Mix | None = None
) -> Iterator[Query]:
    """Poisson arrivals at each minute's rate. Without a mix, work is log-normal, 1 s on average."""
    random = Random(seed)
    for minute, requests in enumerate(per_minute):
        if requests > 0:
            second = minute * 60.0
            while (second := second + random.expovariate(requests / 60)) < (minute + 1) * 60:
                work_s, kind = random.choice(mix) if mix else (_log_normal_s(random), PLAIN)
                yield Query(second, work_s, kind)


def scale_to_peak(per_minute: Sequence[float], peak_per_minute: float) -> list[float]:
    """Scale a trace so that its 99.5th-percentile minute has this many requests."""
    peak = sorted(per_minute)[math.ceil(0.995 * len(per_minute)) - 1]
    if not peak:
        raise InvalidError("the trace cannot be scaled: its 99.5th-percentile minute is empty")
    return [requests * peak_per_minute / peak for requests in per_minute]


def sudden_crowds(minutes: int, seed: int = 0) -> list[float]:
    """Requests a minute: 0.3 to 1 a second, and every 20 minutes or so a jump to 4 to 7."""
    random = Random(seed)
    per_minute: list[float] = []
    while len(per_minute) < minutes:
        per_minute += [60 * random.uniform(0.3, 1.0)] * (1 + int(random.expovariate(1 / 20)))
        per_minute += [60 * random.uniform(4.0, 7.0)] * random.randint(2, 8)
    return per_minute[:minutes]


def _log_normal_s(random: Random) -> float:
    return min(math.exp(random.gauss(_WORK_MU, _WORK_SIGMA)), WORK_S_MAX)
