"""A backup: the database's SQL definitions and one Arrow file for each table, from one snapshot.

It goes through an ordinary connection, so it fits a cluster of any size and any later release.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
from adbc_driver_manager.dbapi import Connection

from wattdb.connection import plain_errors
from wattdb_common.directories import make_private_directory, read_record, write_record
from wattdb_common.errors import (
    AlreadyExistsError,
    ConflictError,
    InvalidError,
    NotFoundError,
    WattError,
)
from wattdb_common.quoting import quote_name

Progress = Callable[[str, int], None]
"""Hears a table's name, and how many of its rows are done."""

_MANIFEST = "backup.json"
_FORMAT = 1
_ATTEMPTS_MAX = 20
# Types with values that Arrow's plain ones cannot hold. Names and labels are passed over.
_KEPT_AS_TEXT = re.compile(
    r"""'[^']*'|"[^"]*"|\b(U?HUGEINT|INTERVAL|TIME WITH TIME ZONE)\b(?! \w)"""
)


def back_up(connection: Connection, directory: Path, progress: Progress) -> list[int]:
    """Into an empty or new directory. Returns the number of rows of each table."""
    make_private_directory(directory)
    if any(directory.iterdir()):
        raise AlreadyExistsError(f"{directory} is not empty: a backup needs a directory of its own")
    try:
        with _snapshot(connection) as definitions:
            for number, table in _tables(definitions):
                table |= _save(connection, table, _file(directory, number), progress)
        # Last, so that a backup that was cut short is never taken for a whole one.
        write_record(directory / _MANIFEST, _FORMAT, {"definitions": definitions})
    except BaseException:
        for path in directory.glob("table-*.arrows"):
            path.unlink()
        raise
    return [table["rows"] for _, table in _tables(definitions)]


def restore(
    connection: Connection, directory: Path, progress: Progress, notice: Callable[[str], None]
) -> list[int]:
    """All of it or nothing, beside whatever the cluster has. Returns each table's rows."""
    definitions = _checked_definitions(directory)
    with _transaction(connection):
        for each in definitions:
            if each["kind"] != "view":
                _run(connection, each["sql"])
        for number, table in _tables(definitions):
            if table["rows"]:
                _load(connection, table, _file(directory, number), progress)
        for view in (each for each in definitions if each["kind"] == "view"):
            try:
                _run(connection, view["sql"])
            except (InvalidError, NotFoundError) as error:
                notice(f"the view {_label(view)} is left out, as it no longer works: {error}")
    return [table["rows"] for _, table in _tables(definitions)]


@contextmanager
def _snapshot(connection: Connection) -> Iterator[list[dict[str, Any]]]:
    """A transaction, with the definitions that it sees. The tables of `sys` are not part of it."""
    for _ in range(_ATTEMPTS_MAX):
        before = _run(connection, "FROM sys.definitions")
        with _transaction(connection):
            if _run(connection, "FROM sys.definitions") == before:
                yield before
                return
    raise ConflictError("tables are being created or altered without a pause: try again")


@contextmanager
def _transaction(connection: Connection) -> Iterator[None]:
    _run(connection, "BEGIN")
    try:
        yield
    except BaseException:
        with suppress(WattError):
            _run(connection, "ROLLBACK")
        raise
    _run(connection, "COMMIT")


def _save(
    connection: Connection, table: dict[str, Any], path: Path, progress: Progress
) -> dict[str, Any]:
    source = f"wattdb.{quote_name(table['schema_name'])}.{quote_name(table['name'])}"
    values = ", ".join(
        _exact_value(quote_name(column["column_name"]), column["column_type"])
        for column in _run(connection, f"DESCRIBE {source}")
    )
    rows = 0
    with plain_errors(), connection.cursor() as cursor, path.open("wb") as file:
        batches = cursor.execute(f"SELECT {values} FROM {source}").fetch_record_batch()
        options = pa.ipc.IpcWriteOptions(compression="zstd")
        with pa.ipc.new_stream(file, batches.schema, options=options) as writer:
            for batch in batches:
                writer.write_batch(batch)
                rows += batch.num_rows
                progress(_label(table), rows)
        file.flush()
        os.fsync(file.fileno())
    return {"rows": rows, "sha256": _digest(path)}


def _exact_value(column: str, type_name: str) -> str:
    exact = _KEPT_AS_TEXT.sub(lambda found: "VARCHAR" if found[1] else found[0], type_name)
    return column if exact == type_name else f"CAST({column} AS {exact}) AS {column}"


def _load(connection: Connection, table: dict[str, Any], path: Path, progress: Progress) -> None:
    def reported(batches: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
        rows = 0
        for batch in batches:
            yield batch
            rows += batch.num_rows
            progress(_label(table), rows)

    with plain_errors(), connection.cursor() as cursor, pa.OSFile(str(path)) as file:
        batches = pa.ipc.open_stream(file)
        stream = pa.RecordBatchReader.from_batches(batches.schema, reported(batches))
        rows = cursor.adbc_ingest(
            table["name"], stream, "append", db_schema_name=table["schema_name"]
        )
    if rows != table["rows"]:
        raise InvalidError(f"{path} has {rows} rows, and should have {table['rows']}")


def _checked_definitions(directory: Path) -> list[dict[str, Any]]:
    manifest = read_record(directory / _MANIFEST, _FORMAT)
    if manifest is None:
        raise NotFoundError(f"{directory} holds no finished backup: it has no {_MANIFEST}")
    try:
        definitions = [dict(each) for each in manifest["definitions"]]
        for each in definitions:
            if not each.keys() >= {"kind", "schema_name", "name", "sql"}:
                raise KeyError
        digests = {
            number: (t["sha256"], t["rows"], _label(t)) for number, t in _tables(definitions)
        }
    except KeyError, TypeError, ValueError:
        raise InvalidError(f"{directory / _MANIFEST} is damaged") from None
    for number, (digest, _, label) in digests.items():
        if _digest(path := _file(directory, number)) != digest:
            raise InvalidError(f"{path}, which holds {label}, is damaged: its checksum is wrong")
    return definitions


def _tables(definitions: list[dict[str, Any]]) -> Iterator[tuple[int, dict[str, Any]]]:
    return enumerate((each for each in definitions if each["kind"] == "table"), start=1)


def _file(directory: Path, number: int) -> Path:
    return directory / f"table-{number}.arrows"


def _label(definition: dict[str, Any]) -> str:
    return f"{definition['schema_name']}.{definition['name']}".removeprefix("main.")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _run(connection: Connection, sql: str) -> list[dict[str, Any]]:
    with plain_errors(), connection.cursor() as cursor:
        return list(cursor.execute(sql).fetch_arrow_table().to_pylist())
