"""Every policy on one load: the rivals at their usual settings, and at their best for that load."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import product

from wattdb_bench.simulator.figures import Figures
from wattdb_master.energy.policies import POLICY_NAMES, PolicyFactory, load_policy

ON_TIME_SHARE = 0.99
"""A swept rival must have this share of the queries on time that always-on has."""

_GRIDS: dict[str, dict[str, tuple[float, ...]]] = {
    "threshold": {"high": (0.6, 0.8, 0.9, 0.98), "low": (0.3, 0.5, 0.7, 0.85), "calm_s": (10, 60)},
    "hpa": {"use": (0.4, 0.55, 0.7, 0.8, 0.9), "window_s": (15, 60, 300)},
    "idle-timeout": {"idle_s": (0.5, 3, 15, 120), "queries": (1, 4, 8, 16, 32)},
}


@dataclass(frozen=True)
class Entry:
    policy: str
    settings: dict[str, float]
    """Empty for the usual ones."""

    def factory(self) -> PolicyFactory:
        return partial(load_policy(self.policy), **self.settings)


def entries(policy: str, sweep: bool) -> list[Entry]:
    usual = [Entry(name, {}) for name in dict.fromkeys([policy, *POLICY_NAMES])]
    swept = [
        Entry(name, settings)
        for name, grid in _GRIDS.items()
        for values in product(*grid.values())
        for settings in [dict(zip(grid, values, strict=True))]
        if settings.get("low", 0) < settings.get("high", 1)
    ]
    return usual + swept if sweep else usual


def compare(
    tried: Iterable[Entry], run: Callable[[PolicyFactory], Figures]
) -> list[tuple[Entry, Figures]]:
    """The usual settings, then each rival's least wasteful one among those that are on time.

    If none of its settings is on time, the one that comes nearest stands for it.
    """
    results = [(entry, run(entry.factory())) for entry in tried]
    usual = [result for result in results if not result[0].settings]
    always_on = next(figures for entry, figures in usual if entry.policy == "static")

    def merit(result: tuple[Entry, Figures]) -> tuple[float, float]:
        shortfall = ON_TIME_SHARE * always_on.on_time - result[1].on_time
        return max(shortfall, 0.0), result[1].waste_watts

    swept = ([r for r in results if r[0].policy == name and r[0].settings] for name in _GRIDS)
    return usual + [min(tries, key=merit) for tries in swept if tries]
