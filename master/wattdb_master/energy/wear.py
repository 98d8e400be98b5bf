"""The wear budget of one node."""

import math


class WearBudget:
    """A bucket that holds an hour's worth of wakes, starts full and refills evenly."""

    def __init__(self, wakes_per_hour: float, now: float) -> None:
        self.wakes_per_s = wakes_per_hour / 3600
        # A budget of one wake in two hours must still be able to save up that one wake.
        self.size = max(wakes_per_hour, 1.0) if wakes_per_hour else 0.0
        self._left = self.size
        self._counted_s = now

    def left(self, now: float) -> float:
        return min(self.size, self._left + (now - self._counted_s) * self.wakes_per_s)

    def spend(self, now: float) -> None:
        self._left = max(self.left(now) - 1, 0.0)
        self._counted_s = now

    def next_wake_s(self) -> float:
        """The time from which the bucket holds a whole wake."""
        if self._left >= 1:
            return self._counted_s
        if not self.wakes_per_s:
            return math.inf
        return self._counted_s + (1 - self._left) / self.wakes_per_s
