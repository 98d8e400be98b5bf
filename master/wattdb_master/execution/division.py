"""Which of the granted storage nodes reads which rows."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from wattdb_common.errors import UnavailableError
from wattdb_master.catalog.buckets import BUCKETS, Range, overlap, within_sql
from wattdb_master.catalog.contents import BUCKET, Segment
from wattdb_master.planner.distribute.options import Reach

# Buckets are dealt to the nodes in at least this many runs.
_RUNS = 192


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

    @cached_property
    def owners(self) -> list[tuple[Range, int]]:
        """Ranges of buckets in order, each with the position of the node that answers for it."""
        runs = self._agreement[0]
        share = BUCKETS / len(self._nodes)
        taken = dict.fromkeys(self._nodes, 0)
        owner: dict[Range, str] = {}
        last = self._nodes[0]
        # Those with no choice first, so that the others can even things out.
        for start, end in sorted(runs, key=lambda run: len(runs[run])):
            able = runs[start, end]
            if last not in able or taken[last] + (end - start) / 2 > share:
                last = min((node for node in self._nodes if node in able), key=taken.__getitem__)
            owner[start, end] = last
            taken[last] += end - start
        joined: list[tuple[Range, int]] = []
        for start, end in runs:
            position = self._nodes.index(owner[start, end])
            if joined and joined[-1][1] == position:
                start = joined.pop()[0][0]
            joined.append(((start, end), position))
        return joined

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
    def _agreement(self) -> tuple[dict[Range, frozenset[str]], set[int]]:
        """The nodes that hold all of each run of buckets, for as many scans as leave one."""
        everyone = frozenset(self._nodes)
        scattered = {
            scan: [each for each in segments if self._holders[each.id] != everyone]
            for scan, segments in self.segments.items()
        }
        edges = {edge for each in scattered.values() for s in each for edge in s.buckets}
        cuts = sorted(edges.union(BUCKETS * at // _RUNS for at in range(_RUNS + 1)))
        able, agreeing = [everyone] * (len(cuts) - 1), set()
        for scan in sorted(scattered, key=lambda each: -sum(s.bytes for s in scattered[each])):
            narrowed = list(able)
            for (start, end), holders in {
                (s.buckets, self._holders[s.id]) for s in scattered[scan]
            }:
                for at in range(bisect_left(cuts, start), bisect_left(cuts, end)):
                    narrowed[at] &= holders
            if all(narrowed):
                able = narrowed
                agreeing.add(scan)
        return dict(zip(pairwise(cuts), able, strict=True)), agreeing


def _bucket_condition(held: Range, own: list[Range]) -> str:
    if any(start <= held[0] and held[1] <= end for start, end in own):
        return ""
    return within_sql(BUCKET, [each for each in own if overlap(each, held)])
