"""Loading files into a table in one transaction."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa
from adbc_driver_manager.dbapi import Connection

from wattdb.connection import plain_errors
from wattdb.loading.columns import Reading, Target, plan_readings
from wattdb.loading.options import ReadOptions
from wattdb.loading.series import open_files
from wattdb.loading.sources import find_sources
from wattdb.loading.spellings import MACROS
from wattdb_common.errors import InvalidError, NotFoundError, WattError
from wattdb_common.quoting import quote_name, quote_text

_BATCH_BYTES = 4 * 2**20
_PROBE_ROWS = 256


class Observer:
    """Hears how a load is going. This one does nothing about it."""

    def notice(self, message: str) -> None:
        """Something was read in a way that the user might not expect."""

    def progress(self, sent_rows: int, total_rows: int) -> None:
        pass


def load_files(
    connection: Connection,
    table: str,
    files: Sequence[str | Path],
    *,
    shard_by: str | None = None,
    replicated: bool = False,
    sort_by: str | None = None,
    copies: int | None = None,
    options: ReadOptions | None = None,
    observer: Observer | None = None,
) -> int:
    """Append the files to a table, which is created if need be, and return the number of rows.

    Either every row is loaded or nothing changes. The connection must be in autocommit mode.
    """
    if shard_by and replicated:
        raise InvalidError("a table is either sharded or replicated, not both")
    options, observer = options or ReadOptions(), observer or Observer()
    placement = {
        "shard_by": shard_by and quote_text(shard_by),
        "replicated": replicated and "true",
        "sort_by": sort_by and quote_text(sort_by),
        "copies": copies,
    }
    settings = ", ".join(f"{name} = {value}" for name, value in placement.items() if value)
    path = _table_path(table)
    with TemporaryDirectory(prefix="wattdb-load-") as scratch, _engine(scratch) as engine:
        sources = find_sources(files, Path(scratch), options)
        target = _find_target(connection, engine, path, options)
        if target.exists and settings:
            observer.notice(f"{table} exists, so it keeps its placement and order")
        opened = open_files(sources, engine, options, target.types)
        types, readings = plan_readings(opened, target, engine, options, observer.notice)

        _run(connection, "BEGIN")
        try:
            if not target.exists:
                columns = ", ".join(f"{quote_name(name)} {type_}" for name, type_ in types.items())
                creation = f"CREATE TABLE {'.'.join(map(quote_name, path))} ({columns})"
                _run(connection, f"{creation} WITH ({settings})" if settings else creation)
            upload = _Upload(engine, readings, observer)
            count = upload.send(connection, path)
        except BaseException:
            with suppress(WattError):
                _run(connection, "ROLLBACK")
            raise
        _run(connection, "COMMIT")
    return count


def _table_path(table: str) -> list[str]:
    path = next(csv.reader([table], delimiter="."), [])
    if not 1 <= len(path) <= 3 or not all(path):
        raise InvalidError(f"{table!r} is not a table's name, such as rides or main.rides")
    return path


@contextmanager
def _engine(scratch: str) -> Iterator[duckdb.DuckDBPyConnection]:
    engine = duckdb.connect(
        config={
            "arrow_lossless_conversion": True,
            "autoinstall_known_extensions": False,
            "enable_external_file_cache": False,
            "temp_directory": scratch,
        }
    )
    try:
        yield engine.execute(f"SET enable_progress_bar = false; {MACROS}")
    except RuntimeError as error:
        # DuckDB's way of passing on Ctrl-C.
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise
    finally:
        engine.close()


def _run(connection: Connection, statement: str) -> pa.Table:
    with plain_errors(), connection.cursor() as cursor:
        return cursor.execute(statement).fetch_arrow_table()


def _find_target(
    connection: Connection, engine: duckdb.DuckDBPyConnection, path: list[str], options: ReadOptions
) -> Target:
    if options.date_format:
        try:
            engine.execute(f"SELECT try_strptime('', {quote_text(options.date_format)})")
        except duckdb.Error:
            raise InvalidError("--date-format must be a format such as %d/%m/%Y") from None
    # A time with no zone means the same here as it would in an INSERT.
    zone = _run(connection, "SELECT current_setting('TimeZone')")[0][0].as_py()
    engine.execute(f"SET TimeZone = {quote_text(zone)}")

    name = ".".join(path)
    try:
        described = _run(connection, f"DESCRIBE {'.'.join(map(quote_name, path))}").to_pylist()
    except NotFoundError:
        types = {column.casefold(): _type(engine, text) for column, text in options.types.items()}
        return Target(name, exists=False, names={}, types=types)
    if options.types:
        raise InvalidError(f"{name} exists, so --type cannot change its columns")
    by_key = {column["column_name"].casefold(): column for column in described}
    return Target(
        name,
        exists=True,
        names={key: column["column_name"] for key, column in by_key.items()},
        types={key: column["column_type"] for key, column in by_key.items()},
    )


def _type(engine: duckdb.DuckDBPyConnection, text: str) -> str:
    try:
        return str(engine.sqltype(text))
    except duckdb.Error:
        raise InvalidError(f"{text!r} is not a type") from None


class _Upload:
    """The files' rows as Arrow batches, made no faster than the master takes them."""

    def __init__(
        self, engine: duckdb.DuckDBPyConnection, readings: list[Reading], observer: Observer
    ) -> None:
        self._engine = engine
        # The driver cannot send a stream with no batch.
        self._readings = [reading for reading in readings if reading.row_count]
        self._observer = observer
        self._total_rows = sum(reading.row_count for reading in readings)
        self._sent_rows = 0
        self._failure: BaseException | None = None

    def send(self, connection: Connection, path: list[str]) -> int:
        *_, catalog, schema, table = [None, None, *path]
        assert table is not None
        # Files with the same columns share a stream, so that many small ones make few segments.
        for _, run in groupby(self._readings, key=lambda reading: list(reading.values)):
            readings = list(run)
            columns = self._relation(readings[0]).limit(0).to_arrow_table().schema
            rows = pa.RecordBatchReader.from_batches(columns, self._batches(readings))
            try:
                with plain_errors(), connection.cursor() as cursor:
                    cursor.adbc_ingest(
                        table, rows, "append", catalog_name=catalog, db_schema_name=schema
                    )
            except WattError as error:
                # The driver hands back an error from the batches as text, with a traceback.
                raise self._failure or error from None
        return self._sent_rows

    def _relation(self, reading: Reading) -> duckdb.DuckDBPyRelation:
        values = ", ".join(f"{sql} AS {quote_name(name)}" for name, sql in reading.values.items())
        return self._engine.sql(f"SELECT {values} FROM {reading.file.rows}")

    def _batches(self, readings: list[Reading]) -> Iterator[pa.RecordBatch]:
        for reading in readings:
            expected_rows = self._sent_rows + reading.row_count
            try:
                for batch in self._read(reading):
                    yield batch
                    self._sent_rows += batch.num_rows
                    self._observer.progress(self._sent_rows, self._total_rows)
                if self._sent_rows != expected_rows:
                    raise InvalidError(f"{reading.file.name} changed while it was loaded")
            except (duckdb.Error, OSError, pa.ArrowException) as error:
                self._failure = reading.file.explain(error)
                raise
            except (Exception, KeyboardInterrupt) as error:
                self._failure = error
                raise

    def _read(self, reading: Reading) -> Iterator[pa.RecordBatch]:
        relation = self._relation(reading)
        probe = relation.limit(_PROBE_ROWS).to_arrow_table()
        if probe.num_rows < _PROBE_ROWS:
            batches = probe.to_batches()
        else:
            batch_rows = _BATCH_BYTES * _PROBE_ROWS // max(probe.nbytes, 1)
            batches = relation.to_arrow_reader(min(max(batch_rows, 1), 2**17))
        for batch in batches:
            # Later rows may be far wider than the first.
            parts = max(1, batch.nbytes // (2 * _BATCH_BYTES))
            step = max(1, batch.num_rows // parts)
            yield from (batch.slice(start, step) for start in range(0, batch.num_rows, step))
