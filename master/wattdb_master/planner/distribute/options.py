"""Options, what they cost, and the exchanges that turn one into another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any, Literal

from wattdb_master.catalog.buckets import INTEGER_SCHEME
from wattdb_master.planner import tree
from wattdb_master.planner.comparisons import without_integer_cast
from wattdb_master.planner.estimate import SHIP_BYTE_S, Estimates
from wattdb_master.planner.tree import Distribution, Expression, Operator, Site

PASSING_SCHEME = "hash"
"""DuckDB's own hash, for rows that are placed only while a query runs."""

FRAGMENT_S = 6e-3
"""What a further fragment costs before it has read a row."""
_ROUTE_ROW_S = 30e-9
_HASH_ROW_S = 10e-9
_MERGE_ROW_S = 60e-9
# Of two plans that take as long, the one that keeps fewer nodes busy spends fewer joules.
_CPU_WEIGHT = 0.05
_OPTIONS_MAX = 6

Reach = Literal["every", "first", "buckets", "segments"]
"""A scan can be whole on every node or on the first, or be divided by buckets or by segments."""


@dataclass(frozen=True)
class Team:
    """All that a plan depends on of the nodes that it was granted."""

    storage: int
    processing: int
    link_bytes_per_s: float
    reach: tuple[tuple[int, frozenset[Reach]], ...]
    """By the number of each scan."""

    def size(self, site: Site) -> int:
        return self.storage if site == "storage" else self.processing


@dataclass(frozen=True)
class Option:
    operator: Operator
    distribution: Distribution
    cost_s: float
    ordered: bool = False
    """The order of its rows may matter to whatever reads them."""

    @property
    def kind(self) -> str:
        return self.distribution.kind


def spellings(key: Expression, scheme: str | None) -> set[str]:
    """What a distribution may know this key as."""
    inner = without_integer_cast(key.syntax)
    if scheme == INTEGER_SCHEME and inner is not key.syntax:
        return {key.sql, f'"{inner["column_names"][0]}"'}
    return {key.sql}


def covering(distribution: Distribution, keys: Sequence[Expression]) -> list[int] | None:
    """The position among `keys` of each input of the hash, if equal keys share a node."""
    positions = []
    for known in distribution.keys:
        equal = (at for at, key in enumerate(keys) if known & spellings(key, distribution.scheme))
        if (position := next(equal, None)) is None:
            return None
        positions.append(position)
    return positions or None


class Moves:
    """Makes options for operators that run at one site."""

    def __init__(self, site: Site, team: Team, estimates: Estimates, random: Random | None) -> None:
        self.site = site
        self.nodes = team.size(site)
        self.estimates = estimates
        self.one = Distribution("one", site)
        self.every = Distribution("every", site) if self.nodes > 1 else self.one
        self.spread = Distribution("spread", site) if self.nodes > 1 else self.one
        self._team = team
        self._random = random

    def step(
        self, operator: Operator, inputs: Sequence[Option], result: Distribution, **changes: Any
    ) -> Option:
        """`operator` over `inputs`, run where they are."""
        placed = replace(operator, inputs=tuple(each.operator for each in inputs), **changes)
        work_s = self.estimates.work_s(placed)
        if result.kind == "spread":
            copied = [each.operator for each in inputs if each.kind == "every"]
            elapsed_s = work_s / self.nodes + sum(map(self.estimates.holding_s, copied))
        else:
            elapsed_s = work_s
        cost_s = elapsed_s * (1 + _CPU_WEIGHT * (1 if result.kind == "one" else self.nodes))
        return Option(placed, result, sum(each.cost_s for each in inputs) + self._cost(cost_s))

    def here(self, options: Iterable[Option], kind: str | None = None) -> list[Option]:
        return [
            each
            for each in options
            if each.distribution.site == self.site and kind in (None, each.kind)
        ]

    def brought_here(self, options: Sequence[Option], reason: str) -> list[Option]:
        if found := self.here(options):
            return found
        one = self.to_one(options, reason)
        return [one] if one.ordered else [one, self.to_spread(options, reason)]

    def to_one(self, options: Iterable[Option], reason: str) -> Option:
        return cheapest(
            replace(each, distribution=self.one)
            if each.distribution in (self.one, self.every)
            else replace(self.exchange(each, "gather", self.one, reason), ordered=each.ordered)
            for each in options
        )

    def to_every(self, options: Iterable[Option], reason: str) -> Option:
        if self.nodes == 1:
            return self.to_one(options, reason)
        return cheapest(
            each
            if each.distribution == self.every
            else self.exchange(each, "broadcast", self.every, reason)
            for each in options
        )

    def to_spread(self, options: Sequence[Option], reason: str) -> Option:
        if spread := self.here(options, "spread"):
            return cheapest(spread)
        return self.to_hashed(options, [], reason)

    def to_hashed(
        self,
        options: Iterable[Option],
        keys: Sequence[Expression],
        reason: str,
        scheme: str | None = PASSING_SCHEME,
    ) -> Option:
        """With no keys, the rows are spread anyhow."""
        if self.nodes == 1:
            return self.to_one(options, reason)
        known = tuple(frozenset([key.sql]) for key in keys)
        target = Distribution("spread", self.site, scheme if keys else None, known)

        def move(option: Option) -> Option:
            source = option.distribution
            if source == self.every:
                rows, columns = option.operator.rows, option.operator.columns
                own = tree.Own(
                    inputs=(option.operator,), columns=columns, rows=rows, target=target, keys=keys
                )
                return Option(own, target, option.cost_s + self._cost(rows * _HASH_ROW_S))
            alike = (source.site, source.scheme, len(source.keys)) == (self.site, scheme, len(keys))
            if alike and all(
                each & spellings(key, scheme) for each, key in zip(source.keys, keys, strict=True)
            ):
                return option
            return self.exchange(option, "repartition", target, reason, keys)

        return cheapest(map(move, options))

    def grouped(
        self, options: Sequence[Option], keys: Sequence[Expression], reason: str
    ) -> list[Option]:
        """Ways to have the rows with equal keys on one node."""
        found = [self.to_one(options, reason)]
        if keys and not found[0].ordered:
            found += [each for each in self.here(options) if covering(each.distribution, keys)]
            found.append(self.to_hashed(options, keys, reason))
        return found

    def without_repeats(self, options: Sequence[Option]) -> list[Option]:
        """These options, and ones in which each node first drops its own repeated rows."""
        found = list(options)
        for option in self.here(options, "spread"):
            columns = option.operator.columns
            rows = self.local_groups(columns, option.operator.rows)
            if columns and self.may_pay(rows, option.operator.rows):
                unique = tree.Aggregate(columns=columns, keys=columns, calls={}, rows=rows)
                found.append(self.step(unique, [option], option.distribution))
        return found

    def may_pay(self, groups: float, rows: float) -> bool:
        """Whether to look into grouping these rows before they move."""
        return self._random is not None or groups < rows / 2

    def local_groups(self, keys: Iterable[str], rows: float) -> float:
        """How many groups the nodes have in all, if each groups its own share of the rows."""
        return self.estimates.groups(keys, rows / self.nodes) * self.nodes

    def exchange(
        self,
        option: Option,
        kind: Literal["gather", "merge", "broadcast", "repartition"],
        target: Distribution,
        reason: str,
        keys: Sequence[Expression] = (),
    ) -> Option:
        source, rows = option.distribution, option.operator.rows
        if source.kind == "every":
            source = Distribution("one", source.site)
        if source.site != target.site:
            reason = f"{reason}, on the {target.site} nodes"
        moved = tree.Exchange(
            inputs=(option.operator,),
            columns=option.operator.columns[: -1 if kind == "merge" else None],
            rows=rows,
            kind=kind,
            source=source,
            target=target,
            reason=reason,
            keys=keys,
        )
        senders = self._team.size(source.site) if source.kind == "spread" else 1
        size_bytes = self.estimates.size_bytes(option.operator) + rows
        sent = size_bytes / senders * (self.nodes if kind == "broadcast" else 1)
        received = size_bytes / (self.nodes if kind == "repartition" else 1)
        cost_s = (
            FRAGMENT_S * (1 if self.nodes == 1 or target.kind == "one" else 1.5)
            + (sent + received) * SHIP_BYTE_S
            + max(sent, received) / self._team.link_bytes_per_s
            + (rows / senders * _ROUTE_ROW_S if kind == "repartition" else 0)
            + (rows * _MERGE_ROW_S if kind == "merge" else 0)
        )
        return Option(moved, target, option.cost_s + self._cost(cost_s))

    def _cost(self, cost_s: float) -> float:
        return self._random.uniform(-1, 1) if self._random else cost_s


def cheapest(options: Iterable[Option]) -> Option:
    return min(options, key=lambda option: option.cost_s)


def best_of_each_kind(options: Iterable[Option]) -> list[Option]:
    """The cheapest for each distribution, of which only the best spread ones are kept."""
    best: dict[Distribution, Option] = {}
    for option in sorted(options, key=lambda option: option.cost_s):
        if option.kind != "spread" or len(best) < _OPTIONS_MAX:
            best.setdefault(option.distribution, option)
    return list(best.values())
