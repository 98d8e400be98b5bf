"""Power and load over the last day, in bounded memory."""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise

SAMPLE_S = 2
STEPS_S = {600: SAMPLE_S, 3600: 12, 86400: 288}
"""The time between points, by the length of the view in seconds."""


@dataclass(frozen=True, slots=True)
class Sample:
    """Running totals, so that the mean between any two samples is exact."""

    clock_s: float
    """Monotonic."""
    joules: float
    saved_joules: float
    busy_node_s: float
    statements: int


class Timeline:
    """One thread adds, and any may read."""

    def __init__(self) -> None:
        self._samples = {
            span_s: deque[Sample](maxlen=span_s // step_s + 1) for span_s, step_s in STEPS_S.items()
        }

    def add(self, sample: Sample) -> None:
        for span_s, samples in self._samples.items():
            if not samples or sample.clock_s - samples[-1].clock_s > STEPS_S[span_s] - SAMPLE_S / 2:
                samples.append(sample)

    def series(self, span_s: int, now_s: float) -> dict[str, list[float]]:
        """Each point is the mean over a step that ended `ago_s` seconds before `now_s`."""
        oldest = self._samples[span_s].copy()
        age_s = now_s - oldest[0].clock_s if oldest else 0
        # A young master has too few coarse points to draw.
        finest_s = min(length_s for length_s in STEPS_S if length_s >= min(age_s, span_s))
        series: dict[str, list[float]] = {
            name: [] for name in ("ago_s", "watts", "always_on_watts", "busy_nodes", "per_s")
        }
        for before, after in pairwise(self._samples[finest_s].copy()):
            step_s = after.clock_s - before.clock_s
            joules = after.joules - before.joules
            point = (
                now_s - after.clock_s,
                joules / step_s,
                (joules + after.saved_joules - before.saved_joules) / step_s,
                max(0, after.busy_node_s - before.busy_node_s) / step_s,
                (after.statements - before.statements) / step_s,
            )
            for values, value in zip(series.values(), point, strict=True):
                values.append(round(value, 3))
        return series
