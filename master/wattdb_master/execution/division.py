"""Which of the granted storage nodes reads which rows."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from wattdb_common.errors import UnavailableError
from wattdb_master.catalog.buckets import BUCKETS, Range, overlap, within_sql
from wattdb_master.catalog.contents import BUCKET, Segment
from wattdb_master.planner.distribute.options import Reach

# Buckets are dealt to the nodes in at least this many runs.
_RUNS = 192

Owners = list[tuple[Range, int]]
"""Ranges of buckets in order, each with the position of the node that answers for it."""
Holding = frozenset[tuple[Range, frozenset[str]]]
"""The buckets of each of a scan's segments, and the nodes that hold it."""


@dataclass(frozen=True)
class Part:
    """What one node reads for one scan. An empty condition takes every row."""

    segments: list[tuple[Segment, str]]
    delta_condition: str | None


class Division:
    """Each row of a divided scan is read by exactly one node."""

    def __init__(
        self,
        nodes: Sequence[str],
        segments: Mapping[int, list[Segment]],
        holders: Callable[[Segment], frozenset[str]],
    ) -> None:
        self._nodes = nodes
        self.segments = segments
        self._holders = {
            segment.id: holders(segment).intersection(nodes)
            for each in segments.values()
            for segment in each
        }
        if not all(self._holders.values()):
            raise UnavailableError("a copy was moved while the query started")

    @cached_property
    def reach(self) -> tuple[tuple[int, frozenset[Reach]], ...]:
        found = []
        for scan, segments in self.segments.items():
            whole = set(self._nodes).intersection(*(self._holders[each.id] for each in segments))
            reach: set[Reach] = {"buckets" if scan in self._agreement[1] else "segments"}
            if self._nodes[0] in whole:
                reach.add("first")
            if len(whole) == len(self._nodes):
                reach.add("every")
            found.append((scan, frozenset(reach)))
        return tuple(found)

    @property
    def owners(self) -> Owners:
        return self._agreement[0]

    def part(self, scan: int, split: str, position: int) -> Part:
        segments = self.segments[scan]
        first_only = "" if position == 0 else None
        match split:
            case "buckets":
                own = [each for each, owner in self.owners if owner == position]
                found = [
                    (segment, _bucket_condition(segment.buckets, own))
                    for segment in segments
                    if any(overlap(segment.buckets, each) for each in own)
                ]
                return Part(found, within_sql(BUCKET, own))
            case "rows":
                count = len(self._nodes)
                spans = (
                    (each, each.rows * position // count, each.rows * (position + 1) // count)
                    for each in segments
                )
                found = [(each, f"rowid >= {low} AND rowid < {high}") for each, low, high in spans]
                return Part(found, first_only)
            case "segments":
                taken, found = dict.fromkeys(self._nodes, 0), []
                for segment in segments:
                    node = min(sorted(self._holders[segment.id]), key=taken.__getitem__)
                    taken[node] += segment.rows
                    found += [(segment, "")] * (node == self._nodes[position])
                return Part(found, first_only)
        return Part([(segment, "") for segment in segments], "")

    @cached_property
    def _agreement(self) -> tuple[Owners, frozenset[int]]:
        largest_first = sorted(self.segments.items(), key=lambda e: -sum(s.bytes for s in e[1]))
        holdings = tuple(
            (scan, frozenset((each.buckets, self._holders[each.id]) for each in segments))
            for scan, segments in largest_first
        )
        return _agree(tuple(self._nodes), holdings)


@lru_cache(256)
def _agree(
    nodes: tuple[str, ...], holdings: tuple[tuple[int, Holding], ...]
) -> tuple[Owners, frozenset[int]]:
    """Owners that hold all their buckets' rows, for as many scans as allow it, and those scans."""
    edges = {edge for _, holding in holdings for buckets, _ in holding for edge in buckets}
    cuts = sorted(edges.union(BUCKETS * at // _RUNS for at in range(_RUNS + 1)))
    able, agreeing = [frozenset(nodes)] * (len(cuts) - 1), set()
    for scan, holding in holdings:
        narrowed = list(able)
        for (start, end), holders in holding:
            for at in range(bisect_left(cuts, start), bisect_left(cuts, end)):
                narrowed[at] &= holders
        if all(narrowed):
            able = narrowed
            agreeing.add(scan)
    return _deal(nodes, dict(zip(pairwise(cuts), able, strict=True))), frozenset(agreeing)


def _deal(nodes: tuple[str, ...], able: Mapping[Range, frozenset[str]]) -> Owners:
    """Give each run of buckets to a node that is able to read it, in equal and unbroken shares."""
    taken = dict.fromkeys(nodes, 0)
    owner: dict[Range, str] = {}
    last = nodes[0]
    # Those with no choice first, so that the others can even things out.
    for (start, end), choice in sorted(able.items(), key=lambda run: len(run[1])):
        if last not in choice or taken[last] + (end - start) / 2 > BUCKETS / len(nodes):
            last = min((node for node in nodes if node in choice), key=taken.__getitem__)
        owner[start, end] = last
        taken[last] += end - start
    owners: Owners = []
    for start, end in able:
        position = nodes.index(owner[start, end])
        if owners and owners[-1][1] == position:
            start = owners.pop()[0][0]
        owners.append(((start, end), position))
    return owners


def _bucket_condition(held: Range, own: list[Range]) -> str:
    if any(start <= held[0] and held[1] <= end for start, end in own):
        return ""
    return within_sql(BUCKET, [each for each in own if overlap(each, held)])
