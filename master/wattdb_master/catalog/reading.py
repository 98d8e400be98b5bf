"""SQL that reads stored rows, for queries and compaction alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from wattdb_common.proto.worker_pb2 import Stored
from wattdb_common.quoting import quote_name, quote_text
from wattdb_master.catalog.contents import BUCKET, ROW_ID, Contents, Inline, Segment
from wattdb_master.catalog.definitions import Column, Table

ROW_ID_COLUMN = Column(-1, ROW_ID, "BIGINT")
BUCKET_COLUMN = Column(-2, BUCKET, "USMALLINT")

# Past this many, DuckDB prefers a scan.
_LOOKED_UP_ROWS_MAX = 2048


def stored_name(column: Column) -> str:
    return column.stored_name if column.id >= 0 else column.name


def is_deleted_sql(row_id: str) -> str:
    """The condition on which a row joins its entry in a delete vector."""
    return f"{row_id} >> 6 = word AND (bits >> CAST({row_id} & 63 AS UBIGINT)) & 1 = 1"


def row_id_sql(segment: Segment) -> str:
    return ROW_ID if ROW_ID in segment.columns else f"(rowid + {segment.row_ids[0]})"


@dataclass
class Reader:
    """Writes SQL, and notes in `stored` what a node must open to run it."""

    stored: Stored
    inline_tables: set[str] = field(default_factory=set)

    def select(
        self,
        table: Table,
        contents: Contents,
        columns: Mapping[str, Column],
        segments: Sequence[tuple[Segment, str]],
        delta_condition: str | None,
        keys: Mapping[Column, Sequence[str]] | None = None,
    ) -> str:
        """The live rows that meet the condition given with each part. An empty one takes all.

        `columns` is keyed by the quoted names that they are to have. The caller may promise
        with `keys` that it only wants rows with one of those values, as text, in each column.
        """
        parts = []
        for segment, condition in segments:
            values = {name: _value(column, segment) for name, column in columns.items()}
            source = self.segment(segment, [stored_name(column) for column in columns.values()])
            source = _looking_up(source, segment, keys or {})
            if contents.may_have_deletes(segment):
                source += self._without_deleted(table, contents, row_id_sql(segment))
            parts.append(_select(values, source, condition))
        for number, delta in enumerate(contents.delta if delta_condition is not None else ()):
            present = delta.table.schema.names
            values = {
                name: _cast(stored_name(c) if stored_name(c) in present else c.missing, c)
                for name, c in columns.items()
            }
            source = self.inline(f"delta {number} of {table.id}", delta)
            if contents.deletes:
                source += self._without_deleted(table, contents, ROW_ID)
            parts.append(_select(values, source, delta_condition or ""))
        nothing = {name: _cast("NULL", column) for name, column in columns.items()}
        return " UNION ALL ".join(parts) or _select(nothing, "range(0)", "")

    def segment(self, segment: Segment, stored_names: Sequence[str] = ()) -> str:
        if segment.id not in self.stored.segments:
            self.stored.segments.append(segment.id)
        read = (segment.columns.get(name) for name in stored_names)
        self.stored.page_bytes += sum(column.page_bytes for column in read if column)
        return f"{quote_name(segment.id)}.rows"

    def inline(self, name: str, inline: Inline) -> str:
        if name not in self.stored.inline_tables:
            self.stored.inline_tables[name] = inline.message
        self.inline_tables.add(name)
        return quote_name(name)

    def _without_deleted(self, table: Table, contents: Contents, row_id: str) -> str:
        assert contents.delete_vector is not None
        vector = self.inline(f"deletes of {table.id}", contents.delete_vector)
        return f" ANTI JOIN {vector} ON {is_deleted_sql(row_id)}"


def _looking_up(source: str, segment: Segment, keys: Mapping[Column, Sequence[str]]) -> str:
    """DuckDB uses an index only for a scan's sole filter, so OFFSET keeps the others above it."""
    for column, values in keys.items():
        stored = segment.columns.get(column.stored_name)
        if stored and segment.rows * len(values) <= _LOOKED_UP_ROWS_MAX * stored.distinct:
            among = ", ".join(f"TRY_CAST({quote_text(each)} AS {column.type})" for each in values)
            rows = f"SELECT rowid, * FROM {source} WHERE {column.stored_name} IN ({among})"
            return f"({rows} OFFSET 0)"
    return source


def _value(column: Column, segment: Segment) -> str:
    if column is ROW_ID_COLUMN:
        return row_id_sql(segment)
    name = stored_name(column)
    if name not in segment.columns:
        return _cast(column.missing, column)
    return _cast(name, column) if column.widened else name


def _cast(value: str, column: Column) -> str:
    return f"CAST({value} AS {column.type})"


def _select(values: Mapping[str, str], source: str, condition: str) -> str:
    select = ", ".join(f"{value} AS {name}" for name, value in values.items()) or "true AS present"
    return f"SELECT {select} FROM {source}" + (f" WHERE {condition}" if condition else "")
