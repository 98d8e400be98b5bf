"""Makes up for whatever the adaptive policy's model of the cluster leaves out."""

import math

LATE_SHARE = 0.003
"""The share of late queries at which the margin neither grows nor shrinks."""
_STEP = 0.015
_MARGIN_MAX = 0.35
_FADE_S = 1800.0
_NEARLY = 0.97
"""A client also waits for planning and for the network, which the scheduler does not see."""


class Caution:
    """Keeps back a part of the latency target, which grows with each query that queued too long."""

    def __init__(self) -> None:
        self._margin = 0.0
        self._observed_s = -math.inf

    def usable_share(self, now: float) -> float:
        return 1 - self._margin * math.exp(min(self._observed_s - now, 0.0) / _FADE_S)

    def observe(self, queued_s: float, latency_s: float, target_s: float, now: float) -> None:
        late = latency_s - queued_s < _NEARLY * target_s < latency_s
        margin = 1 - self.usable_share(now) + _STEP * (late - LATE_SHARE)
        self._margin, self._observed_s = min(max(margin, 0.0), _MARGIN_MAX), now
