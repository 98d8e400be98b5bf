"""How a segment is laid out: its order, its indexes and its size."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from wattdb_common.engine.resources import duckdb_memory_bytes
from wattdb_common.proto.storage_pb2 import BuildPlan, Built, Query
from wattdb_master.catalog.buckets import Range, is_integer
from wattdb_master.catalog.contents import BUCKET, ROW_ID, Segment, StoredColumn, new_id
from wattdb_master.catalog.definitions import Column, Table
from wattdb_master.planner.comparisons import ranker
from wattdb_master.store.placement import Shard
from wattdb_master.store.replication import file_of

SMALL_BYTES = 4_000_000
BANDED_ROWS_MIN = 500_000
"""With fewer, a band would not fill a row group, which is the least that a scan can skip."""

_BANDS_MAX = 4
# An index is built in memory and cannot spill.
_INDEX_ROW_BYTES = 100
_TEXT_INDEX_ROW_BYTES = 250


def columns_to_index(table: Table) -> tuple[int, ...]:
    """The first of each key, since DuckDB looks up by one column. Sorting serves as an index."""
    return tuple(sorted({key[0] for key in table.indexed} - set(table.layout.sort_by[:1])))


def rows_max(table: Table, node_memory_bytes: int) -> int:
    """For one segment."""
    row_bytes = sum(
        _INDEX_ROW_BYTES if is_integer(table.column(each).type) else _TEXT_INDEX_ROW_BYTES
        for each in columns_to_index(table)
    )
    return duckdb_memory_bytes(node_memory_bytes) // row_bytes if row_bytes else 2**31


def bands_of(table: Table, shard: Shard) -> int:
    """For a large segment, so that each of the nodes that share a scan of it reads its own part."""
    return min(len(shard.nodes), _BANDS_MAX) if table.shard_key else 1


def indexing_plan(segment: Segment, added: Sequence[Column]) -> BuildPlan:
    return BuildPlan(
        segment=new_id(),
        copy_of=file_of(segment),
        indexes=[column.stored_name for column in added],
    )


def indexed_copy(segment: Segment, added: Sequence[Column], built: Built) -> Segment:
    """What a node has built from `indexing_plan`."""
    counted = {
        name: replace(segment.columns[name], distinct=built.columns[name].distinct)
        for name in (column.stored_name for column in added)
    }
    return replace(
        segment,
        id=built.file.id,
        bytes=built.bytes,
        checksum=built.file.checksum,
        columns=segment.columns | counted,
        indexed=(*segment.indexed, *(column.id for column in added)),
    )


@dataclass(frozen=True)
class Blueprint:
    table: Table
    buckets: Range
    bands: int
    small: bool
    id: str = field(default_factory=new_id)

    def order(self) -> list[str]:
        """In terms of stored names."""
        columns = [self.table.column(each) for each in self.table.layout.sort_by]
        if self.bands == 1:
            return [column.stored_name for column in columns]
        start, end = self.buckets
        band = f"(({BUCKET}::INTEGER - {start}) * {self.bands} // {end - start})::UTINYINT"
        if not columns and self.table.shard_key:
            columns = [self.table.shard_key]
        return [band, *(column.stored_name for column in columns)]

    def plan(self, query: Query, *, streamed: bool) -> BuildPlan:
        """Streamed rows get their ids afterwards. Others keep theirs, in a column."""
        table = self.table
        bounded = [column.stored_name for column in table.columns if ranker(column.type)]
        return BuildPlan(
            segment=self.id,
            query=query,
            streamed=streamed,
            indexes=[table.column(each).stored_name for each in columns_to_index(table)],
            bounded=bounded if streamed else [*bounded, ROW_ID],
            small=self.small,
        )

    def segment(self, built: Built, first_row_id: int | None = None) -> Segment:
        columns = {
            name: StoredColumn(
                each.page_bytes,
                each.least if each.HasField("least") else None,
                each.greatest if each.HasField("greatest") else None,
                each.distinct,
            )
            for name, each in built.columns.items()
        }
        if first_row_id is None:
            row_ids = int(built.columns[ROW_ID].least), int(built.columns[ROW_ID].greatest)
        else:
            row_ids = first_row_id, first_row_id + built.rows - 1
        return Segment(
            id=self.id,
            buckets=self.buckets,
            rows=built.rows,
            bytes=built.bytes,
            checksum=built.file.checksum,
            columns=columns,
            row_ids=row_ids,
            indexed=columns_to_index(self.table),
            bands=self.bands,
        )
