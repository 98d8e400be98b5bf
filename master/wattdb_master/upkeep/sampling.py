"""Drawing a table's sample again once it has doubled or halved."""

from collections import defaultdict

import pyarrow as pa

from wattdb_common.proto.storage_pb2 import Query
from wattdb_master.catalog.contents import Segment
from wattdb_master.catalog.reading import Reader
from wattdb_master.planner.samples import BYTES_MAX, sample_rows
from wattdb_master.upkeep.rewrite import COMPRESSION, Rewrite


def draw_sample(view: Rewrite) -> None:
    store, table, contents = view.store, view.table, view.contents
    share = min(
        sample_rows(contents.rows) / max(contents.rows, 1),
        BYTES_MAX / max(contents.bytes * COMPRESSION, 1),
    )
    drawn = f"random() < {share}"
    columns = {column.stored_name: column for column in table.columns}
    needs = [*map(store.holders, contents.segments)] or [frozenset(store.nodes.all())]
    batches: list[pa.RecordBatch] = []
    with store.nodes.hold(needs, view.cancellation, wake=False) as awake:
        parts: dict[str, list[tuple[Segment, str]]] = defaultdict(list)
        for segment in contents.segments:
            parts[min(store.holders(segment).intersection(awake))].append((segment, drawn))
        for node, segments in (parts or {awake[0]: []}).items():
            query = Query()
            deltas = None if batches else drawn
            query.sql = Reader(query.stored).select(table, contents, columns, segments, deltas)
            batches += store.nodes.select(node, query, view.cancellation)
    store.keep_sample(table, pa.Table.from_batches(batches).combine_chunks(), contents.rows)
