"""Results as a table, CSV, JSON or Parquet, written a batch at a time.

A DuckDB in this process turns values into text, so they are spelled as DuckDB spells them.
"""

import json
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain
from pathlib import Path
from typing import IO, Any

import duckdb
import pyarrow as pa

from wattdb.sql.formats import OutputFormat
from wattdb.sql.running import Answer
from wattdb_common.engine.batches import gathered, is_number
from wattdb_common.errors import InvalidError
from wattdb_common.quoting import quote_text

_THREADS_MAX = 4
_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
_WIDE = r"\p{Han}\p{Hangul}\x{3000}-\x{30ff}\x{ff01}-\x{ff60}\x{1f300}-\x{1faff}\x{2705}\x{274c}"
_MACROS = rf"""
CREATE MACRO csv_field(t) AS CASE
    WHEN t IS NULL THEN ''
    WHEN t = '' OR contains(t, '"') OR contains(t, ',') OR contains(t, chr(10))
        OR contains(t, chr(13)) THEN '"' || replace(t, '"', '""') || '"'
    ELSE t END;
CREATE MACRO no_formula(t) AS regexp_replace(t, '^[-=+@\t\r]', '''\0');

-- Control characters in a value must not reach the terminal.
CREATE MACRO printable(t) AS coalesce(regexp_replace(
    replace(replace(replace(t, chr(10), '\n'), chr(13), '\r'), chr(9), '\t'),
    '\p{{Cc}}', '�', 'g'), 'NULL');
CREATE MACRO cells(t) AS CASE WHEN strlen(t) = length(t) THEN strlen(t)
    ELSE length_grapheme(t) + length(regexp_replace(t, '[^{_WIDE}]', '', 'g')) END;
CREATE MACRO padding(t, width) AS repeat(' ', width - cells(t));
"""


@cache
def _engine() -> duckdb.DuckDBPyConnection:
    engine = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    return engine.execute(f"SET enable_progress_bar = false; {_MACROS}")


def write_text(answer: Answer, format_: OutputFormat, stream: IO[bytes]) -> int:
    """Write the rows and return their number."""
    _use_time_zone(answer.schema)
    match format_:
        case OutputFormat.TABLE:
            return _write_table(answer, stream)
        case OutputFormat.CSV | OutputFormat.SPREADSHEET:
            return _write_csv(answer, stream, spreadsheet=format_ is OutputFormat.SPREADSHEET)
        case OutputFormat.JSON:
            stream.write(b"[")
            count = _write_lines(answer, f"',\n' || {_json_object(answer.schema)}", stream, skip=1)
            stream.write(b"\n]\n" if count else b"]\n")
            return count
        case OutputFormat.JSON_LINES:
            return _write_lines(answer, f"{_json_object(answer.schema)} || '\n'", stream)
        case OutputFormat.PARQUET:
            raise InvalidError("Parquet needs a file: add --output FILE.parquet")


def format_for(path: Path) -> OutputFormat:
    name = Path(path.name.lower())
    suffix = Path(name.stem).suffix if name.suffix in _COMPRESSIONS else name.suffix
    if suffix in (".csv", ".json", ".jsonl", ".parquet"):
        return OutputFormat(suffix[1:])
    if suffix == ".ndjson":
        return OutputFormat.JSON_LINES
    raise InvalidError(f"name the file .csv, .json, .jsonl or .parquet, or add --format: {path}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only if the block succeeds."""
    if path.is_dir():
        raise InvalidError(f"cannot write {path}: it is a directory")
    is_device = path.exists() and not path.is_file()
    target = path if is_device else path.resolve()
    draft = path if is_device else target.with_name(f".{os.getpid()}.{target.name}")
    try:
        if not is_device:
            draft.touch(target.stat().st_mode if target.exists() else 0o666)
        yield draft
        if not is_device:
            draft.replace(target)
    except OSError as error:
        raise InvalidError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        if not is_device and draft.exists():
            draft.unlink()


def write_file(answer: Answer, format_: OutputFormat, path: Path) -> int:
    if format_ is OutputFormat.PARQUET:
        return _write_parquet(answer, path)
    answer.batches = map(pa.concat_batches, gathered(answer.batches))
    compression = _COMPRESSIONS.get(path.suffix.lower())
    with pa.output_stream(path.open("wb"), compression=compression) as stream:
        return write_text(answer, format_, stream)


def _use_time_zone(schema: pa.Schema) -> None:
    """Show times in the session's zone, which the master puts in the type."""

    def zones(data_type: pa.DataType) -> Iterator[str]:
        if pa.types.is_timestamp(data_type) and data_type.tz:
            yield data_type.tz
        for index in range(data_type.num_fields):
            yield from zones(data_type.field(index).type)

    if zone := next(zones(pa.struct(schema)), None):
        _engine().execute(f"SET GLOBAL TimeZone = {quote_text(zone)}")


def _relation(cursor: duckdb.DuckDBPyConnection, batch: pa.RecordBatch) -> duckdb.DuckDBPyRelation:
    names = [f"c{index}" for index in range(batch.num_columns)]
    return cursor.from_arrow(pa.Table.from_batches([batch.rename_columns(names)]))


def _write_lines(answer: Answer, line_sql: str, stream: IO[bytes], skip: int = 0) -> int:
    """Write the text of `line_sql` for each row, but for the first `skip` bytes of all."""
    engine, count = _engine(), 0

    def lines_of(batch: pa.RecordBatch) -> list[pa.StringArray]:
        with engine.cursor() as cursor:
            cursor.execute("SET enable_progress_bar = false")
            return list(_relation(cursor, batch).select(line_sql).to_arrow_table()[0].chunks)

    # DuckDB gives one batch to one thread, so several are turned into text at a time.
    threads = min(os.process_cpu_count() or 1, _THREADS_MAX)
    with ThreadPoolExecutor(threads) as pool:
        for lines in chain.from_iterable(pool.map(lines_of, answer.batches, buffersize=threads)):
            # The strings of an Arrow array lie end to end.
            _, offsets, text = lines.buffers()
            ends = memoryview(offsets).cast("B").cast("i")
            stream.write(text[ends[lines.offset] + skip : ends[lines.offset + len(lines)]])
            skip, count = 0, count + len(lines)
    return count


def _one_row(sql: str) -> tuple[Any, ...]:
    return _engine().sql(f"SELECT {sql}").fetchall()[0]


def _write_csv(answer: Answer, stream: IO[bytes], *, spreadsheet: bool) -> int:
    def field(text: str, data_type: pa.DataType) -> str:
        if is_number(data_type) or (pa.types.is_temporal(data_type) and not spreadsheet):
            return text
        return f"csv_field(no_formula({text}))" if spreadsheet else f"csv_field({text})"

    def line(fields: Iterable[str]) -> str:
        # `concat` takes NULL for the empty string.
        return f"concat({", ',', ".join(fields)}, '\n')"

    (header,) = _one_row(line(field(quote_text(name), pa.string()) for name in answer.schema.names))
    stream.write(header.encode("utf-8-sig" if spreadsheet else "utf-8"))
    fields = (field(f"c{index}::VARCHAR", each) for index, each in enumerate(answer.schema.types))
    return _write_lines(answer, line(fields), stream)


def _json_object(schema: pa.Schema) -> str:
    parts = []
    for index, (name, data_type) in enumerate(zip(_distinct(schema), schema.types, strict=True)):
        value = f"to_json(c{index})::VARCHAR"
        if pa.types.is_floating(data_type):
            # JSON has no NaN or infinity.
            value = f"if(isfinite(c{index}), c{index}::VARCHAR, '\"' || c{index} || '\"')"
        elif pa.types.is_decimal(data_type):
            value = rf"regexp_replace(c{index}::VARCHAR, '^(-?)\.', '\10.')"
        key = ("," if index else "{") + json.dumps(name, ensure_ascii=False) + ":"
        parts += [quote_text(key), f"coalesce({value}, 'null')"]
    return f"concat({', '.join(parts)}, '}}')"


def _distinct(schema: pa.Schema) -> list[str]:
    """The column names, with a, a_1, a_2 for one that repeats."""
    names: dict[str, None] = {}
    for name in schema.names:
        candidates = chain([name], (f"{name}_{n}" for n in range(1, len(schema) + 1)))
        names[next(candidate for candidate in candidates if candidate not in names)] = None
    return list(names)


def _write_table(answer: Answer, stream: IO[bytes]) -> int:
    """Columns are as wide as the first batch needs. A wider value later is never cut."""
    if answer.schema.names == ["explain_key", "explain_value"]:
        plan = r"regexp_replace(rtrim(c1, chr(10)), '[^\P{Cc}\n]', '�', 'g') || chr(10)"
        return _write_lines(answer, plan, stream)

    names = [f"printable({quote_text(name)})" for name in answer.schema.names]
    values = [f"printable(c{index}::VARCHAR)" for index in range(len(names))]
    widths = _one_row(", ".join(f"cells({name})" for name in names))
    if answer.has_rows:
        first = next(answer.batches)
        answer.batches = chain([first], answer.batches)
        widest = [f"greatest(max(cells({v})), {w})" for v, w in zip(values, widths, strict=True)]
        (widths,) = _relation(_engine(), first).aggregate(", ".join(widest)).fetchall()

    def line(texts: list[str]) -> str:
        padded = [
            f"padding({text}, {width}) || {text}"
            if is_number(data_type)
            else f"{text} || padding({text}, {width})"
            for text, width, data_type in zip(texts, widths, answer.schema.types, strict=True)
        ]
        return f"rtrim(concat_ws(' │ ', {', '.join(padded)}), ' ') || '\n'"

    rule = "─┼─".join("─" * width for width in widths)
    stream.write(f"{_one_row(line(names))[0]}{rule}\n".encode())
    return _write_lines(answer, line(values), stream)


def _write_parquet(answer: Answer, path: Path) -> int:
    names = _distinct(answer.schema)
    schema = pa.schema(f.with_name(name) for f, name in zip(answer.schema, names, strict=True))
    rows = pa.RecordBatchReader.from_batches(
        schema, (batch.rename_columns(names) for batch in answer.batches)
    )
    _engine().register("answer", rows.__arrow_c_stream__())
    try:
        copy = f"COPY answer TO {quote_text(str(path))} (FORMAT parquet, USE_TMP_FILE false)"
        return int(_engine().execute(copy).fetchall()[0][0])
    except duckdb.IOException as error:
        raise OSError(str(error).rpartition(": ")[2]) from None
    finally:
        _engine().unregister("answer")
