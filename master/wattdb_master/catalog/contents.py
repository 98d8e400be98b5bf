"""One version of a table's rows: segments, recent small writes, and a delete vector.

Every row has an id that it keeps through compaction. A delete vector has a row of `word` and
`bits` for each 64 ids with a deleted row among them, so it stays true wherever rows are moved.
"""

import itertools
import os
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

import pyarrow as pa
import pyarrow.compute as pc

from wattdb_common.engine.batches import decode_table, encode
from wattdb_master.catalog.buckets import Range

ROW_ID = "row_id"
BUCKET = "bucket"

_changes = itertools.count(1)


def new_id() -> str:
    """For a segment or an entry. Later ones sort after earlier ones."""
    return f"{time.time_ns():016x}{os.urandom(8).hex()}"


def within(rows: pa.Table | pa.RecordBatch, buckets: Range) -> pa.Table | pa.RecordBatch:
    least, greatest = (pa.scalar(each, pa.uint16()) for each in (buckets[0], buckets[1] - 1))
    column = rows[BUCKET]
    inside = pc.and_(pc.greater_equal(column, least), pc.less_equal(column, greatest))
    # A third of the time that `filter` takes, when rows are kept in short runs.
    return rows.take(pc.indices_nonzero(inside))


@dataclass(frozen=True)
class StoredColumn:
    page_bytes: int
    least: str | None = None
    greatest: str | None = None
    distinct: int = 0
    """An estimate, if it has an index."""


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
    indexed: tuple[int, ...] = ()
    """The ids of the columns on which it has an index."""
    bands: int = 1
    """Its rows are sorted first by which of this many equal parts of `buckets` they are in."""


@dataclass(frozen=True)
class Entry:
    """A small table that lives in the catalog itself, and travels with each query."""

    id: str
    message: bytes

    @staticmethod
    def of(table: pa.Table) -> Entry:
        return Entry(new_id(), encode(table.combine_chunks(), compress=table.nbytes > 4096))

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


def joined(entries: Iterable[Entry | Inline]) -> list[Inline]:
    by_schema: dict[pa.Schema, list[pa.Table]] = {}
    for schema, run in itertools.groupby((each.table for each in entries), attrgetter("schema")):
        by_schema.setdefault(schema, []).extend(run)
    return [Inline(pa.concat_tables(tables).combine_chunks()) for tables in by_schema.values()]


@dataclass(frozen=True)
class Contents:
    segments: tuple[Segment, ...] = ()
    deltas: tuple[Entry, ...] = ()
    deletes: tuple[Entry, ...] = ()
    changes: int = 0
    """Equal for contents of one table that have the same rows. Compaction leaves it as it is."""

    @cached_property
    def delta(self) -> list[Inline]:
        return joined(self.deltas)

    @cached_property
    def _delete_vectors(self) -> list[Inline]:
        return joined(self.deletes)

    @property
    def delete_vector(self) -> Inline | None:
        if not self.deletes:
            return None
        (vector,) = self._delete_vectors
        return vector

    @cached_property
    def deleted_row_ids(self) -> tuple[int, int]:
        """No deleted row has an id outside these."""
        if self.delete_vector is None:
            return 0, -1
        words = pc.min_max(self.delete_vector.table["word"]).as_py()
        return words["min"] * 64, words["max"] * 64 + 63

    def may_have_deletes(self, segment: Segment) -> bool:
        if self.delete_vector is None:
            return False
        if segment.id not in self._has_deletes:
            words = self.delete_vector.table["word"]
            least, greatest = (row_id >> 6 for row_id in segment.row_ids)
            within = pc.and_(pc.greater_equal(words, least), pc.less_equal(words, greatest))
            self._has_deletes[segment.id] = pc.any(within).as_py()
        return self._has_deletes[segment.id]

    @cached_property
    def _has_deletes(self) -> dict[str, bool]:
        return {}

    @cached_property
    def ids(self) -> frozenset[str]:
        parts: tuple[Segment | Entry, ...] = (*self.segments, *self.deltas, *self.deletes)
        return frozenset(part.id for part in parts)

    @property
    def unused_row_id(self) -> int:
        """This and all greater ids are free."""
        used = [self.deleted_row_ids[1], *(segment.row_ids[1] for segment in self.segments)]
        used += [pc.max(each.table[ROW_ID]).as_py() for each in self.delta]
        return max(used) + 1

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
    """The ids of segments and entries."""
    keeps_rows: bool = False
    """It only stores the same rows in another way."""

    @staticmethod
    def between(old: Contents, new: Contents) -> Change:
        return Change(
            tuple(each for each in new.segments if each.id not in old.ids),
            tuple(each for each in new.deltas if each.id not in old.ids),
            tuple(each for each in new.deletes if each.id not in old.ids),
            old.ids - new.ids,
        )

    def applied_to(self, old: Contents) -> Contents:
        segments = [each for each in old.segments if each.id not in self.removed]
        new = Contents(
            tuple(sorted([*segments, *self.segments], key=lambda segment: segment.row_ids)),
            tuple(each for each in old.deltas if each.id not in self.removed) + self.deltas,
            tuple(each for each in old.deletes if each.id not in self.removed) + self.deletes,
            old.changes if self.keeps_rows else next(_changes),
        )
        # A small write joins one entry to what is joined already, and not all of them again.
        for name, added in ("delta", self.deltas), ("_delete_vectors", self.deletes):
            if not self.removed and (known := vars(old).get(name)) is not None:
                vars(new)[name] = joined([*known, *added]) if added else known
        return new
