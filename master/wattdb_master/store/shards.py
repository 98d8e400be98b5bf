"""The rows of sys.shards."""

from typing import TYPE_CHECKING, Any

import pyarrow as pa

from wattdb_master.catalog.contents import Contents, within
from wattdb_master.catalog.definitions import Table

if TYPE_CHECKING:
    from wattdb_master.store.store import Store

_SCHEMA = pa.schema(
    {
        "table_name": pa.string(),
        "shard": pa.int32(),
        "node": pa.string(),
        "rows": pa.int64(),
        "bytes": pa.int64(),
        "up_to_date": pa.bool_(),
        "segments": pa.int32(),
        "first_bucket": pa.int32(),
        "last_bucket": pa.int32(),
    }
)


def shards_table(store: Store) -> pa.Table:
    """One row for each node that holds some of a shard, or should."""
    snapshot = store.snapshot
    tables = sorted(snapshot.definitions.tables.values(), key=lambda table: table.key)
    rows = [row for table in tables for row in _rows(store, table, snapshot.contents_of(table))]
    return pa.Table.from_pylist(rows, _SCHEMA)


def _rows(store: Store, table: Table, contents: Contents) -> list[dict[str, Any]]:
    placement = store.placement(table, contents)
    rows = []
    for number, shard in enumerate(placement.shards):
        start, end = shard.buckets
        segments = [each for each in contents.segments if shard in placement.shards_of(each)]
        delta_rows = sum(len(within(delta.table, shard.buckets)) for delta in contents.delta)
        for node in sorted(set(shard.nodes).union(*map(store.holders, segments))):
            held = [each for each in segments if node in store.holders(each)]
            # One that has yet to be split counts for the shard in which it begins.
            own = [each for each in held if each.buckets[0] >= start]
            wanted = node in shard.nodes
            rows.append(
                {
                    "table_name": table.label,
                    "shard": number,
                    "node": node,
                    "rows": sum(each.rows for each in own) + delta_rows * wanted,
                    "bytes": sum(each.bytes for each in own),
                    "up_to_date": len(held) == len(segments),
                    "segments": len(own),
                    "first_bucket": start,
                    "last_bucket": end - 1,
                }
            )
    return rows
