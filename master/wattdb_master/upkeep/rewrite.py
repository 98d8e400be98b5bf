"""Storing the same rows anew. Flushing, merging, splitting, purging and indexing are all this."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa

from wattdb_common.cancellation import Cancellation
from wattdb_common.errors import WattError
from wattdb_common.proto.storage_pb2 import BuildPlan, BuildStep, Built, Query
from wattdb_master.catalog.buckets import Range, within_sql
from wattdb_master.catalog.contents import BUCKET, ROW_ID, Change, Contents, Segment
from wattdb_master.catalog.definitions import Table
from wattdb_master.catalog.reading import (
    BUCKET_COLUMN,
    ROW_ID_COLUMN,
    Reader,
    is_deleted_sql,
    stored_name,
)
from wattdb_master.catalog.snapshot import Snapshot
from wattdb_master.cluster.grants import RefusedError
from wattdb_master.store.blueprints import (
    BANDED_ROWS_MIN,
    SMALL_BYTES,
    Blueprint,
    bands_of,
    columns_to_index,
    indexed_copy,
    indexing_plan,
    rows_max,
)
from wattdb_master.store.delete_vectors import vector_sql
from wattdb_master.store.placement import Placement, Shard
from wattdb_master.store.versions import Lease

if TYPE_CHECKING:
    from wattdb_master.store.store import Store

# About what DuckDB's compression gains.
COMPRESSION = 4
_SEGMENT_BYTES_MIN = 200_000


@dataclass(frozen=True)
class Piece:
    """One new segment: the rows of some buckets, from segments that one node holds."""

    node: str
    shard: Shard
    buckets: Range
    segments: tuple[Segment, ...]
    with_deltas: bool = False
    positions: range | None = None
    """Only these rows of its one segment."""


class Rewrite:
    """Of one table, as one snapshot has it. Writes go on meanwhile."""

    def __init__(
        self,
        store: Store,
        snapshot: Snapshot,
        table: Table,
        cancellation: Cancellation,
        *,
        wake: bool = False,
    ) -> None:
        self.store, self.table = store, table
        self.contents = snapshot.contents_of(table)
        self.cancellation, self.wake = cancellation, wake
        self._snapshot = snapshot

    @cached_property
    def placement(self) -> Placement:
        return self.store.placement(self.table, self.contents)

    def hold_one_with(self, segments: Sequence[Segment]) -> AbstractContextManager[tuple[str, ...]]:
        holders = frozenset.intersection(*map(self.store.holders, segments))
        return self.store.nodes.hold([holders], self.cancellation, wake=self.wake)

    def index(self, segment: Segment) -> None:
        """Add its indexes to a copy of its file, unless its rows must be written anew for them."""
        added = [
            self.table.column(each)
            for each in columns_to_index(self.table)
            if each not in segment.indexed
        ]
        with self.hold_one_with([segment]) as awake:
            node, fitting = self._builder_of(segment, awake)
            if (
                segment.rows > fitting
                or len(self.placement.shards_of(segment)) > 1
                or any(each.widened or each.stored_name not in segment.columns for each in added)
            ):
                self.renew(segment)
                return
            self._check_second_copy(segment.bytes)
            lease = self.store.versions.lease()
            with self._verifying_on_failure(node, [segment]):
                built = self._call_build(node, indexing_plan(segment, added), lease)
            self._commit([indexed_copy(segment, added, built)], [segment.id], None)

    def renew(self, segment: Segment) -> None:
        """Without its deleted rows, with its indexes, and split to fit its shards and memory."""
        with self.hold_one_with([segment]) as awake:
            node, fitting = self._builder_of(segment, awake)
            shards = self.placement.shards_of(segment)
            step = math.ceil(segment.rows / math.ceil(segment.rows / len(shards) / fitting))
            self.run(
                [
                    Piece(
                        node,
                        shard,
                        (
                            max(shard.buckets[0], segment.buckets[0]),
                            min(shard.buckets[1], segment.buckets[1]),
                        ),
                        (segment,),
                        positions=range(first, first + step) if step < segment.rows else None,
                    )
                    for shard in shards
                    for first in range(0, segment.rows, step)
                ]
            )

    def run(self, pieces: Sequence[Piece]) -> None:
        """The caller keeps their nodes awake. Together they must cover each part that they read."""
        self._check_second_copy(sum(each.bytes for piece in pieces for each in piece.segments))
        lease = self.store.versions.lease()
        segments, dropped = [], []
        for piece in pieces:
            with self._verifying_on_failure(piece.node, piece.segments):
                dropped += self.deleted_rows(piece)
                segments += self._build(piece, lease)
        old = {segment.id: segment.rows for piece in pieces for segment in piece.segments}
        if any(piece.with_deltas for piece in pieces):
            old |= {entry.id: entry.table.num_rows for entry in self.contents.deltas}
        vector = pa.Table.from_batches(dropped) if dropped else None
        accounted = sum(each.rows for each in segments) + (
            self.store.vectors.count(vector) if vector else 0
        )
        if accounted != sum(old.values()):
            raise WattError(f"it found {accounted} rows in place of {sum(old.values())}")
        self._commit(segments, old, vector)

    def deleted_rows(self, piece: Piece) -> list[pa.RecordBatch]:
        """The part of the delete vector that is about the rows of `piece`."""
        vector = self.contents.delete_vector
        if not vector or not (
            piece.with_deltas or any(map(self.contents.may_have_deletes, piece.segments))
        ):
            return []
        query = Query()
        reader = Reader(query.stored)
        undeleted = Contents(deltas=self.contents.deltas)
        rows = reader.select(self.table, undeleted, {"id": ROW_ID_COLUMN}, *_parts(piece))
        deleted = f"({rows}) SEMI JOIN {reader.inline('vector', vector)} ON {is_deleted_sql('id')}"
        query.sql = vector_sql("id", deleted)
        return list(self.store.nodes.select(piece.node, query, self.cancellation))

    def _builder_of(self, segment: Segment, awake: Sequence[str]) -> tuple[str, int]:
        """A node, and how many rows it can put in one segment."""
        node = min(awake, key=lambda n: n not in self.placement.wanted(segment))
        return node, rows_max(self.table, self.store.nodes.cluster.node(node).memory_bytes)

    @contextmanager
    def _verifying_on_failure(self, node: str, segments: Sequence[Segment]) -> Iterator[None]:
        try:
            yield
        except WattError as error:
            if type(error) is WattError:
                self.store.replication.verify(node, segments, self.cancellation)
            raise

    def _commit(self, new: Sequence[Segment], old: Iterable[str], dropped: pa.Table | None) -> None:
        change = Change(tuple(new), removed=frozenset(old), keeps_rows=True)
        self.store.commits.replace_parts(
            self._snapshot, self.table.id, change, dropped, self.cancellation, wake=self.wake
        )

    def _check_second_copy(self, size_bytes: int) -> None:
        """Or all would be built, only to find that a node must be woken for it."""
        nodes = self.store.nodes
        alone = len(nodes.awake()) < 2 <= len(nodes.trusted() - nodes.down())
        fits = size_bytes + _SEGMENT_BYTES_MIN <= self.store.replication.spare_room_bytes()
        if alone and not fits and not self.wake and self.placement.safe_copies > 1:
            raise RefusedError("the master has no room for a spare copy")

    def _build(self, piece: Piece, lease: Lease) -> list[Segment]:
        table, inputs = self.table, piece.segments
        large = sum(each.rows for each in inputs) >= BANDED_ROWS_MIN
        small = sum(each.bytes for each in inputs) * COMPRESSION <= SMALL_BYTES
        blueprint = Blueprint(
            table, piece.buckets, bands_of(table, piece.shard) if large else 1, small
        )
        query = Query()
        columns = {stored_name(c): c for c in (*table.columns, BUCKET_COLUMN, ROW_ID_COLUMN)}
        rows = Reader(query.stored).select(table, self.contents, columns, *_parts(piece))
        order = ", ".join(blueprint.order() or [ROW_ID])
        query.sql = rows if self._in_order(piece, blueprint) else f"FROM ({rows}) ORDER BY {order}"
        built = self._call_build(piece.node, blueprint.plan(query, streamed=False), lease)
        return [blueprint.segment(built)] if built.rows else []

    def _call_build(self, node: str, plan: BuildPlan, lease: Lease) -> Built:
        lease.segments.add(plan.segment)
        try:
            steps = iter([BuildStep(plan=plan)])
            built: Built = self.store.nodes.call(node, "Build", steps, self.cancellation)
        finally:
            # If it failed, whatever is left of it is garbage.
            self.store.copies.add(node, [plan.segment])
        return built

    def _in_order(self, piece: Piece, blueprint: Blueprint) -> bool:
        """A plain scan of one segment keeps its order."""
        if piece.with_deltas or len(piece.segments) > 1:
            return False
        (segment,) = piece.segments
        same_bands = segment.bands == blueprint.bands and (
            segment.bands == 1 or segment.buckets == piece.buckets
        )
        return same_bands and not self.contents.may_have_deletes(segment)


def _parts(piece: Piece) -> tuple[list[tuple[Segment, str]], str | None]:
    start, end = piece.buckets
    in_range = within_sql(BUCKET, [piece.buckets])
    parts = []
    for segment in piece.segments:
        tests = [] if start <= segment.buckets[0] and segment.buckets[1] <= end else [in_range]
        if piece.positions:
            tests.append(f"rowid BETWEEN {piece.positions[0]} AND {piece.positions[-1]}")
        parts.append((segment, " AND ".join(tests)))
    return parts, in_range if piece.with_deltas else None
