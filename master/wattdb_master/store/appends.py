"""New rows become a delta if they are few, and otherwise segments on the nodes that want them."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import TYPE_CHECKING

import pyarrow as pa

from wattdb_common.engine.batches import gathered
from wattdb_common.engine.duck import duck_errors
from wattdb_common.engine.scans import draining, read_ahead, rereadable, table_of
from wattdb_common.errors import UnavailableError
from wattdb_common.proto.storage_pb2 import Built
from wattdb_master.catalog.buckets import INTEGER_SCHEME, bucket_sql, integer_bucket, scheme_of
from wattdb_master.catalog.contents import BUCKET, ROW_ID, Change, Contents, Entry, within
from wattdb_master.catalog.definitions import Table
from wattdb_master.cluster.grants import RefusedError
from wattdb_master.execution.statement import Statement
from wattdb_master.store.blueprints import SMALL_BYTES, Blueprint, bands_of, rows_max
from wattdb_master.store.placement import Shard
from wattdb_master.store.reservoir import Reservoir
from wattdb_master.store.uploads import Upload
from wattdb_master.store.versions import Lease

if TYPE_CHECKING:
    from wattdb_master.store.store import Store

_DELTA_ROWS_MAX = 64
_DELTA_BYTES_MAX = 128_000
_LARGE_BYTES = 32_000_000
_ROOMY_BYTES = 256_000_000
# Rows with no key are dealt out in runs, so that a scan can skip the runs of other nodes.
_RUN_ROWS = 2048
# The node sorts a segment's rows, and spills what does not fit.
_SEGMENT_MEMORIES = 4


class Append:
    """One statement's rows for one table."""

    def __init__(
        self, store: Store, table: Table, contents: Contents, statement: Statement, lease: Lease
    ) -> None:
        self._store = store
        self._table = table
        self._contents = contents
        self._statement = statement
        self._lease = lease
        self._dealt_rows = random.randrange(2**30)

    def run(self, batches: Iterator[pa.RecordBatch]) -> tuple[Change, range]:
        head, whole = read_ahead(batches, _LARGE_BYTES)
        rows, size_bytes = sum(map(len, head)), sum(batch.nbytes for batch in head)
        if not whole:
            return self._build(chain(draining(head), batches), large=True)
        if not rows:
            return Change(), range(0)
        if rows <= _DELTA_ROWS_MAX and size_bytes <= _DELTA_BYTES_MAX:
            return self._delta(pa.Table.from_batches(head))
        small = size_bytes <= SMALL_BYTES
        try:
            return self._build(head, small=small)
        except UnavailableError as error:
            if isinstance(error, RefusedError):
                raise
            # The rows are still here, so another node can take the place of one that has failed.
            return self._build(head, small=small)

    def _delta(self, rows: pa.Table) -> tuple[Change, range]:
        row_ids = self._store.versions.take_row_ids(self._table.id, rows.num_rows)
        rows = self._with_buckets(rows, run_rows=1).replace_schema_metadata()
        rows = rows.append_column(ROW_ID, pa.array(row_ids, pa.int64()))
        return Change(deltas=(Entry.of(rows),)), row_ids

    def _build(
        self, batches: Iterable[pa.RecordBatch], *, large: bool = False, small: bool = False
    ) -> tuple[Change, range]:
        store, table = self._store, self._table
        shards = store.placement(table, self._contents, growing_large=large).shards
        reservoir = Reservoir()
        uploads: dict[Shard, Upload] = {}
        done: list[tuple[Blueprint, Built]] = []
        with self._hold(shards) as awake:
            cramped = {
                n for n in awake if store.nodes.cluster.node(n).disk_free_bytes < _ROOMY_BYTES
            }
            builders = _builders(shards, awake, cramped)
            memory_bytes = min(
                store.nodes.cluster.node(node).memory_bytes // builds
                for node, builds in Counter(builders.values()).items()
            )
            full_rows, full_bytes = rows_max(table, memory_bytes), memory_bytes * _SEGMENT_MEMORIES
            try:
                for rows in map(pa.Table.from_batches, gathered(batches, max(full_rows // 8, 1))):
                    if any(
                        u.rows > full_rows or u.size_bytes > full_bytes for u in uploads.values()
                    ):
                        done += self._finish(uploads)
                    reservoir.add(rows)
                    routed = self._with_buckets(rows, _RUN_ROWS if large else 1).to_batches()
                    for shard in shards:
                        parts = [within(b, shard.buckets) for b in routed] if shards[1:] else routed
                        for part in filter(None, parts):
                            if shard not in uploads:
                                bands = bands_of(table, shard) if large else 1
                                blueprint = Blueprint(table, shard.buckets, bands, small)
                                uploads[shard] = self._start(builders[shard], blueprint)
                            uploads[shard].send(part)
                done += self._finish(uploads)
            finally:
                for upload in uploads.values():
                    upload.abandon()
                    # It may have been built all the same. If so, it is removed as garbage.
                    store.copies.add(upload.node, [upload.blueprint.id])
        if reservoir.seen_rows > 4 * self._contents.rows:
            store.keep_sample(table, reservoir.sample(), reservoir.seen_rows + self._contents.rows)
        row_ids = store.versions.take_row_ids(table.id, sum(built.rows for _, built in done))
        segments, first_row_id = [], row_ids.start
        for blueprint, built in done:
            segments.append(blueprint.segment(built, first_row_id))
            first_row_id += built.rows
        return Change(segments=tuple(segments)), row_ids

    @contextmanager
    def _hold(self, shards: tuple[Shard, ...]) -> Iterator[tuple[str, ...]]:
        """A node of each shard. If a shard's nodes have all failed, any other stands in."""
        nodes, cancellation = self._store.nodes, self._statement.cancellation
        with ExitStack() as stack:
            try:
                awake = stack.enter_context(nodes.hold(nodes.able(shards), cancellation, wake=True))
            except RefusedError:
                awake = stack.enter_context(nodes.hold([nodes.staying()], cancellation, wake=True))
            yield awake

    def _start(self, node: str, blueprint: Blueprint) -> Upload:
        statement = self._statement
        self._lease.segments.add(blueprint.id)
        return Upload(
            self._store.nodes,
            node,
            blueprint,
            statement.cancellation,
            lambda size_bytes: statement.charge(node, network_bytes=size_bytes),
        )

    def _finish(self, uploads: dict[Shard, Upload]) -> list[tuple[Blueprint, Built]]:
        for upload in uploads.values():
            upload.end()
        done = []
        for upload in uploads.values():
            built = upload.result()
            self._store.copies.add(upload.node, [upload.blueprint.id])
            self._statement.charge(upload.node, cpu_s=built.cpu_s)
            done.append((upload.blueprint, built))
        uploads.clear()
        return done

    def _with_buckets(self, rows: pa.Table, run_rows: int) -> pa.Table:
        scans, key = {}, self._table.shard_key
        if key and len(rows) <= _DELTA_ROWS_MAX and pa.types.is_integer(rows[key.stored_name].type):
            few = [integer_bucket(each or 0) for each in rows[key.stored_name].to_pylist()]
            return rows.append_column(BUCKET, pa.array(few, pa.uint16()))
        with self._store.duckdb.cursor() as cursor, duck_errors():
            if key:
                keys = rows.select([key.stored_name])
                scans["keys"] = rereadable(keys.schema, keys.to_batches(), keys.num_rows)
                sql = f"SELECT {bucket_sql(key.stored_name, scheme_of(key))} FROM keys"
            else:
                first, self._dealt_rows = self._dealt_rows, self._dealt_rows + rows.num_rows
                bucket = bucket_sql(f"range // {run_rows}", INTEGER_SCHEME)
                sql = f"SELECT {bucket} FROM range({first}, {self._dealt_rows})"
            buckets = table_of(cursor, sql, **scans)[0]
        return rows.append_column(BUCKET, buckets.combine_chunks())


def _builders(
    shards: tuple[Shard, ...], awake: tuple[str, ...], cramped: set[str]
) -> dict[Shard, str]:
    builds: Counter[str] = Counter()
    builders = {}
    for shard in shards:
        wanting = [node for node in reversed(shard.nodes) if node in awake]
        node = builders[shard] = min(wanting or awake, key=lambda n: (n in cramped, builds[n]))
        builds[node] += 1
    return builders
