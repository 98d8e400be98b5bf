"""When to rewrite: deltas into segments, small segments into large ones, deleted rows away."""

from collections.abc import Sequence

import pyarrow as pa

from wattdb_master.catalog.contents import Contents, Segment, within
from wattdb_master.catalog.definitions import Table
from wattdb_master.store.blueprints import columns_to_index, rows_max
from wattdb_master.store.placement import Shard
from wattdb_master.upkeep.rewrite import Piece, Rewrite

_QUIET_ENTRIES = 8
_BUSY_ENTRIES = 128
_DELTA_ROWS = 1024
_DELTA_BYTES = 1_000_000
_OVERDUE = 8
"""Deltas are flushed even at the price of a wake once they are this many times their limit."""

BUSY_SEGMENTS = 12
"""A table that is being written is left alone until it has this many segments in a shard."""
_TINY_BYTES = 1_000_000
_DELETED_ROWS_MIN = 256
_DELETED_ROWS_MAX = 100_000
_DELETED_SHARE = 0.1


def delta_pressure(contents: Contents, *, quiet: bool) -> float:
    """From 1 up, the deltas should be flushed. They travel with every query."""
    entries = max(len(contents.deltas), len(contents.deletes))
    size_bytes = sum(len(entry.message) for entry in contents.deltas)
    return max(
        entries / _BUSY_ENTRIES,
        contents.delta_rows / _DELTA_ROWS,
        size_bytes / _DELTA_BYTES,
        quiet and max(entries, contents.delta_rows // 16) >= _QUIET_ENTRIES,
    )


def flush(rewrite: Rewrite) -> None:
    """Each shard's tiny segments are taken along, so that small writes leave no trail of files."""
    store, contents = rewrite.store, rewrite.contents
    rewrite.wake = delta_pressure(contents, quiet=False) >= _OVERDUE
    shards = [
        shard
        for shard in rewrite.placement.shards
        if any(within(delta.table, shard.buckets) for delta in contents.delta)
    ]
    if not shards:
        rewrite.run([])
        return
    needs = store.nodes.able(shards)
    with store.nodes.hold(needs, rewrite.cancellation, wake=rewrite.wake) as awake:
        pieces = []
        for shard, nodes in zip(shards, needs, strict=True):
            node = next(node for node in awake if node in nodes)
            tiny = [each for each in _held_in(rewrite, shard, node) if each.bytes <= _TINY_BYTES]
            pieces.append(Piece(node, shard, shard.buckets, tuple(tiny), with_deltas=True))
        rewrite.run(pieces)


def merge(rewrite: Rewrite, shard: Shard, *, quiet: bool) -> None:
    store = rewrite.store
    for node in sorted(store.nodes.awake().intersection(shard.nodes)):
        segments = _held_in(rewrite, shard, node)
        if quiet or len(segments) >= BUSY_SEGMENTS:
            memory_bytes = store.nodes.cluster.node(node).memory_bytes
            chosen = to_merge(segments, rows_max(rewrite.table, memory_bytes), memory_bytes // 4)
            if chosen:
                with store.nodes.hold([[node]], rewrite.cancellation, wake=False):
                    rewrite.run([Piece(node, shard, shard.buckets, tuple(chosen))])
                return


def to_merge(segments: Sequence[Segment], rows_max: int, size_bytes_max: int) -> list[Segment]:
    """The smallest, up to one that would at least triple. So a row is rewritten only few times."""
    ordered = sorted(segments, key=lambda segment: segment.bytes)
    count = rows = size_bytes = 0
    for number, segment in enumerate(ordered, 1):
        if rows + segment.rows > rows_max or size_bytes + segment.bytes > size_bytes_max:
            break
        if segment.bytes <= max(_TINY_BYTES, size_bytes * 0.55):
            count = number
        rows, size_bytes = rows + segment.rows, size_bytes + segment.bytes
    return ordered[:count] if count > 1 else []


def lacks_index(table: Table, segment: Segment) -> bool:
    return not set(columns_to_index(table)) <= set(segment.indexed)


class Purges:
    """The catalog cannot tell whose rows are deleted where segments' ranges of row ids overlap."""

    def __init__(self) -> None:
        self.of_others: dict[str, int] = {}
        """By segment: how many of the deleted ids in its range were found not to be its own."""

    def purge(self, rewrite: Rewrite, segment: Segment) -> None:
        vector, vectors = rewrite.contents.delete_vector, rewrite.store.vectors
        if not vector or not rewrite.contents.may_have_deletes(segment):
            self.of_others.pop(segment.id, None)
            return
        enough = max(_DELETED_ROWS_MIN, min(segment.rows * _DELETED_SHARE, _DELETED_ROWS_MAX))
        in_range = vectors.count(vector.table, segment.row_ids)
        if in_range - self.of_others.get(segment.id, 0) < enough:
            return
        with rewrite.hold_one_with([segment]) as awake:
            whole = Piece(awake[0], rewrite.placement.shards[0], segment.buckets, (segment,))
            own = vectors.count(pa.Table.from_batches(rewrite.deleted_rows(whole)))
            self.of_others[segment.id] = in_range - own
            if own >= enough:
                rewrite.renew(segment)


def _held_in(rewrite: Rewrite, shard: Shard, node: str) -> list[Segment]:
    return [
        segment
        for segment in rewrite.contents.segments
        if rewrite.placement.shards_of(segment) == [shard]
        and node in rewrite.store.holders(segment)
    ]
