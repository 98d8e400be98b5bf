"""Which nodes should hold which buckets.

Nodes form tiers, and each tier holds one whole copy, divided evenly among its nodes. The first
tier is as small as the disks allow, so that it can serve alone while the others sleep.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from wattdb_master.catalog.buckets import BUCKETS, Range, overlap
from wattdb_master.catalog.contents import Contents, Segment
from wattdb_master.catalog.definitions import Table

EVERY_BUCKET: Range = (0, BUCKETS)
_REPLICATED_BYTES_MAX = 32_000_000


@dataclass(frozen=True)
class Shard:
    buckets: Range
    nodes: tuple[str, ...]
    """One of each tier."""


@dataclass(frozen=True)
class Placement:
    """Of one table."""

    shards: tuple[Shard, ...]
    safe_copies: int
    """How many machines must hold a segment for its rows to be safe."""

    def shards_of(self, segment: Segment) -> list[Shard]:
        return [shard for shard in self.shards if overlap(shard.buckets, segment.buckets)]

    def wanted(self, segment: Segment) -> frozenset[str]:
        """The nodes that should hold all of it."""
        sets = [frozenset(shard.nodes) for shard in self.shards_of(segment)]
        return frozenset.intersection(*sets) if sets else frozenset()


def place(
    table: Table,
    contents: Contents,
    widths: Mapping[str, int],
    *,
    growing_large: bool = False,
) -> Placement:
    """`widths` has, for each node in order, the smallest tier whose share fits on its disk."""
    kind = table.layout.kind
    if kind == "auto":
        was_sharded = any(segment.buckets != EVERY_BUCKET for segment in contents.segments)
        large = growing_large or was_sharded or contents.bytes > _REPLICATED_BYTES_MAX
        kind = "sharded" if large else "replicated"
    copies = table.layout.copies
    if kind == "replicated":
        shards: tuple[Shard, ...] = (Shard(EVERY_BUCKET, tuple(widths)),)
    else:
        shards = _shards(tuple(widths.items()), copies)
    alone = copies == 1 and (kind == "sharded" or len(widths) == 1)
    return Placement(shards, 1 if alone else 2)


def tiers(widths: Mapping[str, int], copies: int | None) -> list[list[str]]:
    nodes = sorted(widths, key=widths.__getitem__)
    if copies == 1 or len(nodes) < 2:
        return [list(widths)]
    full: list[list[str]] = []
    tier: list[str] = []
    for node in nodes:
        tier.append(node)
        if len(tier) >= widths[node]:
            full.append(tier)
            tier = []
    if len(full) < 2:
        return _divide(nodes, 2)
    full[-1] += tier
    if copies is None or len(full) <= copies:
        return full
    return [full[0], *_divide(nodes[len(full[0]) :], copies - 1)]


def _divide(nodes: Sequence[str], parts: int) -> list[list[str]]:
    cuts = [len(nodes) * part // parts for part in range(parts + 1)]
    return [list(nodes[start:end]) for start, end in pairwise(cuts)]


@lru_cache(maxsize=64)
def _shards(widths: tuple[tuple[str, int], ...], copies: int | None) -> tuple[Shard, ...]:
    if not widths:
        return (Shard(EVERY_BUCKET, ()),)
    layout = tiers(dict(widths), copies)
    # Rounded up, so that `start * len(tier) // BUCKETS` is the node whose range begins there.
    starts = {-(-BUCKETS * part // len(tier)) for tier in layout for part in range(len(tier))}
    return tuple(
        Shard((start, end), tuple(tier[start * len(tier) // BUCKETS] for tier in layout))
        for start, end in pairwise([*sorted(starts), BUCKETS])
    )
