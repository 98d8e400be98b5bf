"""A sample of each table, for planning. They are only a cache: a lost one is drawn again."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from wattdb_common.directories import make_private_directory
from wattdb_master.catalog.definitions import Table

_FORMAT_VERSION = 1
_ROWS_MIN = 20_000
_ROWS_MAX = 200_000
_SHARE = 0.01
BYTES_MAX = 24_000_000


@dataclass(frozen=True)
class ColumnProfile:
    sampled: int = 0
    distinct: int = 0
    width_bytes: float = 12

    def distinct_among(self, rows: float) -> float:
        """The number of equally common values that would give this sample."""
        if self.distinct >= self.sampled:
            return rows
        low, high = max(1.0, self.distinct), max(rows, self.distinct, 1)
        if self.sampled >= rows:
            return low
        while high > low * 1.05:
            middle = math.sqrt(low * high)
            # Each value has `rows / middle` rows, and the sample misses them all or not.
            seen = middle * (1 - (1 - self.sampled / rows) ** (rows / middle))
            low, high = (middle, high) if seen < self.distinct else (low, middle)
        return low


@dataclass(frozen=True, eq=False)
class Sample:
    path: Path
    table_rows: int
    """How many rows the table had when it was drawn."""
    profiles: dict[int, ColumnProfile]

    def read(self) -> pa.Table:
        """Columns have their stored names."""
        with pa.ipc.open_stream(self.path) as reader:
            return reader.read_all()


def sample_rows(table_rows: int) -> int:
    return min(table_rows, max(_ROWS_MIN, min(int(table_rows * _SHARE), _ROWS_MAX)))


class Samples:
    def __init__(self, directory: Path) -> None:
        self._directory = directory / f"samples-{_FORMAT_VERSION}"
        make_private_directory(self._directory)
        self._known: dict[str, Sample] = {}
        for path in self._directory.iterdir():
            try:
                with pa.ipc.open_stream(path) as reader:
                    self._known[path.name] = _described(path, reader.schema)
            except pa.ArrowException, OSError:
                path.unlink()

    def of(self, table: Table) -> Sample | None:
        return self._known.get(table.id)

    def is_stale(self, table: Table, table_rows: int) -> bool:
        sample = self.of(table)
        if sample is None:
            return table_rows > 100
        return not (sample.table_rows / 2 - 100 <= table_rows <= sample.table_rows * 2 + 100)

    def store(self, table: Table, rows: pa.Table, table_rows: int) -> None:
        profiles = {
            column.id: asdict(_profile(rows[column.stored_name])) for column in table.columns
        }
        facts = json.dumps({"table_rows": table_rows, "profiles": profiles})
        rows = rows.replace_schema_metadata({"facts": facts})
        path = self._directory / table.id
        draft = path.with_suffix(".new")
        with pa.ipc.new_stream(draft, rows.schema) as writer:
            writer.write_table(rows)
        self._known[table.id] = _described(draft.replace(path), rows.schema)

    def keep_only(self, table_ids: set[str]) -> None:
        for table_id in self._known.keys() - table_ids:
            self._known.pop(table_id).path.unlink(missing_ok=True)


def _described(path: Path, schema: pa.Schema) -> Sample:
    facts = json.loads(schema.metadata[b"facts"])
    profiles = {int(key): ColumnProfile(**each) for key, each in facts["profiles"].items()}
    return Sample(path, facts["table_rows"], profiles)


def _profile(values: pa.ChunkedArray) -> ColumnProfile:
    try:
        distinct = len(pc.unique(values))
    except pa.ArrowNotImplementedError:
        distinct = len(values)
    return ColumnProfile(len(values), distinct, values.nbytes / max(1, len(values)))
