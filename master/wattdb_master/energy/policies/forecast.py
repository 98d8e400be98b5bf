"""Estimates the work that is arriving, from nothing but the queries seen so far."""

import math

_WINDOWS = 6
_SURPRISE = 3.3
"""In standard deviations: how far a short window must be from the longer ones to be believed."""
_RISE = 1.25


class Forecast:
    """Averages arrivals over windows that double in length, and trusts the longest that still fits.

    So under steady load the rate is smooth, and a crowd shows within a few queries.
    """

    def __init__(self) -> None:
        self.queries_per_s = 0.0
        self.mean_work_s = 0.0
        self._mean_square_s2 = 0.0
        self._seen = 0
        self._new = 0
        self._rates = [0.0] * _WINDOWS
        self._updated_s = -math.inf

    @property
    def rising(self) -> bool:
        """For longer than a burst lasts."""
        return self._rates[3] > _RISE * self._rates[-1]

    @property
    def smooth_cpu_per_s(self) -> float:
        """Moved by neither a short lull nor a short burst."""
        return self._rates[2] * self.mean_work_s

    @property
    def lasting_cpu_per_s(self) -> float:
        """Not yet lowered by a lull that may be short."""
        return max(self.queries_per_s * self.mean_work_s, self.smooth_cpu_per_s)

    @property
    def heavy_work_s(self) -> float:
        """The size of the query that a typical second of work belongs to."""
        return self._mean_square_s2 / self.mean_work_s if self.mean_work_s else 0.0

    def observe(self, work_s: float) -> None:
        self._new += 1
        self._seen += 1
        weight = 1 / self._seen if self._seen < 50 else 0.02
        self.mean_work_s += weight * (work_s - self.mean_work_s)
        self._mean_square_s2 += weight * (work_s * work_s - self._mean_square_s2)

    def update(self, shortest_window_s: float, now: float) -> None:
        elapsed_s, self._updated_s = now - self._updated_s, now
        rates, new, self._new = self._rates, self._new, 0
        window_s = shortest_window_s * 2 ** (_WINDOWS - 1)
        decay = math.exp(-elapsed_s / window_s)
        rate = rates[-1] = rates[-1] * decay + new / window_s
        for index in range(_WINDOWS - 2, -1, -1):
            window_s /= 2
            decay *= decay
            shorter = rates[index] = rates[index] * decay + new / window_s
            variance = (rate + 1 / window_s) / (2 * window_s)
            if (shorter - rate) ** 2 > _SURPRISE**2 * variance:
                rate = shorter
        self.queries_per_s = rate
