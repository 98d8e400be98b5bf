"""One version of a table's rows: segments, recent small writes, and a delete vector.

Every row has an id that it keeps through compaction. A delete vector has a row of `word` and
`bits` for each 64 ids with a deleted row among them, so it stays true wherever rows are moved.
"""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from wattdb_common.engine.batches import decode_table, encode
from wattdb_master.catalog.buckets import Range

ROW_ID = "row_id"
BUCKET = "bucket"


@dataclass(frozen=True)
class StoredColumn:
    page_bytes: int
    least: str | None = None
    greatest: str | None = None


@dataclass(frozen=True)
class Segment:
    """An immutable file, with rows from one range of buckets."""

    id: str
    buckets: Range
    rows: int
    bytes: int
    checksum: int
    columns: dict[str, StoredColumn]
    """By stored name. With no `row_id` among them, ids count up from the first of `row_ids`."""
    row_ids: tuple[int, int]
    """The least and the greatest."""
    indexed: tuple[tuple[int, ...], ...] = ()


@dataclass(frozen=True)
class Entry:
    """A small table that lives in the catalog itself, and travels with each query."""

    id: str
    message: bytes

    @cached_property
    def table(self) -> pa.Table:
        return decode_table(self.message)


@dataclass(frozen=True)
class Inline:
    """Entries with the same columns, as one."""

    table: pa.Table

    @cached_property
    def message(self) -> bytes:
        return encode(self.table, compress=True)


def _joined(entries: tuple[Entry, ...]) -> list[Inline]:
    by_schema: dict[pa.Schema, list[pa.Table]] = {}
    for entry in entries:
        by_schema.setdefault(entry.table.schema, []).append(entry.table)
    return [Inline(pa.concat_tables(tables).combine_chunks()) for tables in by_schema.values()]


@dataclass(frozen=True)
class Contents:
    segments: tuple[Segment, ...] = ()
    deltas: tuple[Entry, ...] = ()
    deletes: tuple[Entry, ...] = ()
    changes: int = 0
    """Counts the commits since the master started that changed rows, as compaction does not."""

    @cached_property
    def delta(self) -> list[Inline]:
        return _joined(self.deltas)

    @cached_property
    def delete_vector(self) -> Inline | None:
        return next(iter(_joined(self.deletes)), None)

    @cached_property
    def deleted_row_ids(self) -> tuple[int, int]:
        """No deleted row has an id outside these."""
        if self.delete_vector is None:
            return 0, -1
        words = pc.min_max(self.delete_vector.table["word"]).as_py()
        return words["min"] * 64, words["max"] * 64 + 63

    def may_have_deletes(self, segment: Segment) -> bool:
        least, greatest = self.deleted_row_ids
        return least <= segment.row_ids[1] and segment.row_ids[0] <= greatest

    @cached_property
    def delta_rows(self) -> int:
        return sum(entry.table.num_rows for entry in self.deltas)

    @cached_property
    def rows(self) -> int:
        """Deleted rows count until compaction removes them."""
        return sum(segment.rows for segment in self.segments) + self.delta_rows

    @cached_property
    def bytes(self) -> int:
        return sum(segment.bytes for segment in self.segments)


@dataclass(frozen=True)
class Change:
    """What a commit does to one table's contents."""

    segments: tuple[Segment, ...] = ()
    deltas: tuple[Entry, ...] = ()
    deletes: tuple[Entry, ...] = ()
    removed: frozenset[str] = frozenset()
    """The ids of the segments and entries that compaction has replaced."""

    def __add__(self, later: "Change") -> "Change":
        return Change(
            self.segments + later.segments,
            self.deltas + later.deltas,
            self.deletes + later.deletes,
            self.removed | later.removed,
        )

    def applied_to(self, old: Contents) -> Contents:
        return Contents(
            tuple(each for each in old.segments if each.id not in self.removed) + self.segments,
            tuple(each for each in old.deltas if each.id not in self.removed) + self.deltas,
            tuple(each for each in old.deletes if each.id not in self.removed) + self.deletes,
            old.changes + (not self.removed),
        )
