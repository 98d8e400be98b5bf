"""The limits that an operator sets, within which every policy works."""

from dataclasses import dataclass
from datetime import datetime, time

from wattdb_common.config import Role
from wattdb_common.errors import InvalidError
from wattdb_master.energy.messages import NodeSpec

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY_S = 86_400
_WEEK_S = 7 * _DAY_S


def week_seconds(moment: datetime) -> float:
    """Seconds since Monday 00:00."""
    return moment.weekday() * _DAY_S + _day_seconds(moment.time())


def _day_seconds(clock: time) -> float:
    return clock.hour * 3600 + clock.minute * 60 + clock.second + clock.microsecond / 1e6


@dataclass(frozen=True, slots=True)
class MinimumAwake:
    """At least `nodes` of a role stay awake, from `start` on each of `days` until `end`.

    An `end` that is not after `start` falls on the next day, so the defaults mean always.
    """

    nodes: int
    role: Role = "storage"
    days: tuple[str, ...] = DAYS
    start: time = time(0)
    end: time = time(0)

    def __post_init__(self) -> None:
        if self.nodes < 0:
            raise InvalidError("the minimum of awake nodes cannot be negative")
        if not self.days or not set(self.days) <= set(DAYS):
            raise InvalidError(f"days must be among {', '.join(DAYS)}, not {list(self.days)}")

    def at(self, week_s: float) -> tuple[bool, float]:
        """Whether it applies at this time of the week, and the seconds until that may change."""
        start_s = _day_seconds(self.start)
        length_s = (_day_seconds(self.end) - start_s) % _DAY_S or _DAY_S
        ages_s = [(week_s - DAYS.index(day) * _DAY_S - start_s) % _WEEK_S for day in self.days]
        age_s = min(ages_s)
        if age_s < length_s:
            return True, length_s - age_s
        return False, _WEEK_S - max(ages_s)


@dataclass(frozen=True, slots=True)
class Controls:
    latency_target_s: float | None = None
    """For queries that state none of their own."""
    power_cap_w: float | None = None
    """Bounds what the whole cluster could draw with every running node at its peak."""
    minimum_awake: tuple[MinimumAwake, ...] = ()
    wakes_per_hour: float = 12.0
    spinning_disk_wakes_per_hour: float = 1.0

    def __post_init__(self) -> None:
        for name in ("latency_target_s", "power_cap_w"):
            value = getattr(self, name)
            if value is not None and not value > 0:
                raise InvalidError(f"{name} must be above 0, not {value}")
        if not (self.wakes_per_hour >= 0 and self.spinning_disk_wakes_per_hour >= 0):
            raise InvalidError("wakes per hour cannot be negative")

    def wakes_per_hour_of(self, spec: NodeSpec) -> float:
        if spec.spinning_disk:
            return min(self.wakes_per_hour, self.spinning_disk_wakes_per_hour)
        return self.wakes_per_hour
