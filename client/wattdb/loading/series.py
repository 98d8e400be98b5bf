"""Opening files, and joining those with the same columns into one relation.

Each relation costs some 50 ms to plan, which a thousand daily files must not pay one by one.
"""

from collections.abc import Iterator, Mapping
from itertools import groupby

import duckdb

from wattdb.loading.csv_file import CsvFile
from wattdb.loading.data_file import DataFile, Notify
from wattdb.loading.options import Format, ReadOptions
from wattdb.loading.sources import Source
from wattdb.loading.typed_files import JsonFile, ParquetFile
from wattdb_common.errors import InvalidError

_SERIES_FILES_MAX = 50
_SMALL_FILE_BYTES = 2**20


def open_files(
    sources: list[Source],
    engine: duckdb.DuckDBPyConnection,
    options: ReadOptions,
    table_types: Mapping[str, str],
) -> list[DataFile]:
    """`table_types` are the types already settled, by column name in lower case."""

    def open_file(source: Source) -> DataFile:
        match source.format:
            case Format.PARQUET:
                return ParquetFile(source, engine)
            case Format.JSON:
                return JsonFile(source, engine, table_types)
            case Format.CSV:
                return CsvFile(source, engine, options, list(table_types))

    def likeness(file: DataFile) -> object:
        if file.source.path.stat().st_size > _SMALL_FILE_BYTES:
            return file
        return type(file), file.columns, file.writes_decimal_points

    files: list[DataFile] = []
    for _, run in groupby(map(open_file, sources), likeness):
        alike = list(run)
        for start in range(0, len(alike), _SERIES_FILES_MAX):
            parts = alike[start : start + _SERIES_FILES_MAX]
            files.append(_Series(parts, engine) if len(parts) > 1 else parts[0])
    return files


class _Series(DataFile):
    def __init__(self, parts: list[DataFile], engine: duckdb.DuckDBPyConnection) -> None:
        super().__init__(parts[0].source, engine)
        self.name = f"{parts[0].name} (with {len(parts) - 1} more like it)"
        self.columns = parts[0].columns
        self.writes_decimal_points = parts[0].writes_decimal_points
        self.remarks = parts[0].remarks
        self._parts = parts
        self._join()

    def _join(self) -> None:
        self.rows = f"({' UNION ALL '.join(f'FROM {part.rows}' for part in self._parts)})"

    def place(self, index: int, value: str) -> str | None:
        return next(filter(None, (part.place(index, value) for part in self._parts)), None)

    def mend(self, error: duckdb.Error) -> None:
        failures = list(self._failures())
        if not failures:
            raise super().explain(error) from None
        for part, failure in failures:
            part.mend(failure)
        self._join()

    def explain(self, error: Exception) -> InvalidError:
        for part, failure in self._failures():
            return part.explain(failure)
        return super().explain(error)

    def _failures(self) -> Iterator[tuple[DataFile, duckdb.Error]]:
        for part in self._parts:
            try:
                self._engine.execute(f"SELECT max(COLUMNS(*)) FROM {part.rows}").fetchall()
            except duckdb.Error as failure:
                yield part, failure

    def remark(self, found: Mapping[str, str | None], notify: Notify) -> None:
        for part in self._parts:
            part.remark(found, notify)
