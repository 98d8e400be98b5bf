"""Each kind of file as a DuckDB relation, with columns c0, c1, ... and a way to name its lines."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto

import duckdb

from wattdb.loading.csv_layout import ROW_BYTES_MAX, BrokenRecord, Dialect, find_layout, is_blank
from wattdb.loading.options import Format, ReadOptions
from wattdb.loading.sources import Source
from wattdb_common.errors import InvalidError
from wattdb_common.quoting import quote_text

_Notify = Callable[[str], None]

_TOTALS = "(grand |sub)?totals?:?|sum(me)?:?|gesamt:?"


class Content(Enum):
    """What the file says about a column's type."""

    ANY_TEXT = auto()
    STRING = auto()
    """JSON strings, which may be dates but are not numbers."""
    TYPED = auto()


@dataclass(frozen=True)
class Column:
    name: str | None
    """None where the header has a gap, or there is no header."""
    content: Content
    type: str = "VARCHAR"


class DataFile:
    """`rows` is SQL for the rows. Text is left as text, for `columns.py` to interpret."""

    columns: list[Column]
    rows: str
    writes_decimal_points = True
    """Whether 1.234 can be taken for a fraction when nothing says otherwise."""
    remarks: Mapping[str, str] = {}
    """Aggregates over the rows for the first pass through them, to be given to `remark`."""

    def __init__(self, source: Source, engine: duckdb.DuckDBPyConnection) -> None:
        self.name = source.name
        self._source = source
        self._engine = engine

    def place(self, index: int, value: str) -> str:
        """The file and the position in it where a column first has this value."""
        ((number,),) = self._engine.sql(
            f"""SELECT n FROM (SELECT row_number() OVER () AS n, c{index} FROM {self.rows})
            WHERE c{index}::VARCHAR = {quote_text(value)} LIMIT 1"""
        ).fetchall()
        return f"{self.name}, record {number}"

    def mend(self, error: duckdb.Error) -> None:
        """After a failed read, make `rows` readable, or else raise the cause."""
        raise self.explain(error) from None

    def explain(self, error: Exception) -> InvalidError:
        cause = re.sub(r"^[A-Za-z ]+ Error: ", "", str(error)).splitlines()[0].strip()
        cause = re.sub(r""" (in|of|from) file (["']).*?\2,?""", "", cause)
        return InvalidError(f"cannot read {self.name}: {cause}")

    def remark(self, found: Mapping[str, str | None], notify: _Notify) -> None:
        pass

    def _numbered(self, reader: str) -> str:
        return f"{reader} AS file({', '.join(f'c{i}' for i in range(len(self.columns)))})"


class ParquetFile(DataFile):
    def __init__(self, source: Source, engine: duckdb.DuckDBPyConnection) -> None:
        super().__init__(source, engine)
        reader = f"read_parquet({source.for_duckdb().path_sql})"
        try:
            described = engine.sql(f"DESCRIBE FROM {reader}").fetchall()
        except duckdb.Error as error:
            raise self.explain(error) from None
        self.columns = [Column(name, Content.TYPED, _storable(t)) for name, t, *_ in described]
        self.rows = self._numbered(reader)


class JsonFile(DataFile):
    def __init__(
        self, source: Source, engine: duckdb.DuckDBPyConnection, table_types: Mapping[str, str]
    ) -> None:
        super().__init__(source, engine)
        readable = source.for_duckdb()
        # Left to itself, DuckDB would guess at dates, and look only at the first records.
        call = (
            f"read_json({readable.path_sql}, compression = '{readable.compression}', "
            "records = true, hive_partitioning = false, case_insensitive_keys = true, "
            "dateformat = 'iso', timestampformat = 'iso'"
        )
        try:
            described = engine.sql(f"DESCRIBE FROM {call}, sample_size = -1)").fetchall()
        except duckdb.Error as error:
            raise self.explain(error) from None
        self.columns = [
            self._column(name, found, table_types.get(name.strip().casefold()))
            for name, found, *_ in described
        ]
        types = ", ".join(
            f"{quote_text(column.name or '')}: {quote_text(column.type)}" for column in self.columns
        )
        self.rows = self._numbered(f"{call}, columns = {{{types}}})")

    @staticmethod
    def _column(name: str, found: str, wanted: str | None) -> Column:
        if wanted == "JSON" or (wanted and _is_nested(found)):
            return Column(name, Content.TYPED, "JSON")
        if _is_nested(found):
            return Column(name, Content.TYPED, _storable(found))
        # Even numbers are read as text: DuckDB would round those of twenty digits.
        is_string = found in ("VARCHAR", "UUID", "DATE") or found.startswith("TIME")
        return Column(name, Content.STRING if is_string else Content.ANY_TEXT)

    def explain(self, error: Exception) -> InvalidError:
        if "expected records" in str(error):
            return InvalidError(f"{self.name} must hold JSON objects, in an array or one a line")
        return super().explain(error)


class CsvFile(DataFile):
    def __init__(
        self,
        source: Source,
        engine: duckdb.DuckDBPyConnection,
        options: ReadOptions,
        table_names: list[str],
    ) -> None:
        super().__init__(source, engine)
        self.layout = layout = find_layout(source, options, table_names)
        self._says_nothing_of_layout = options.skip is None and options.header is None
        self._tidied = False
        names = layout.header or [""] * layout.width
        self.columns = [Column(name.strip() or None, Content.ANY_TEXT) for name in names]
        self.writes_decimal_points = layout.dialect.delimiter != ";"
        self.remarks = {"totals": f"any_value(c0) FILTER (regexp_full_match(c0, '{_TOTALS}', 'i'))"}
        if layout.dialect.spaced:
            self._tidy()
        else:
            self._read(source.for_duckdb(), layout.dialect, layout.skipped)

    def _read(self, source: Source, dialect: Dialect, skip: int) -> None:
        names = [f"c{index}" for index in range(self.layout.width)]
        columns = ", ".join(f"{name}: 'VARCHAR'" for name in names)
        filled = " OR ".join(f"trim({name}) <> ''" for name in names)
        self.rows = f"""(
            FROM read_csv({source.path_sql}, compression = '{source.compression}',
                auto_detect = false, header = false, hive_partitioning = false, skip = {skip},
                delim = {quote_text(dialect.delimiter)}, quote = {quote_text(dialect.quote)},
                escape = {quote_text(dialect.escape)}, columns = {{{columns}}},
                max_line_size = {ROW_BYTES_MAX}, buffer_size = {2 * ROW_BYTES_MAX})
            WHERE CASE WHEN c0 >= '!' AND c0 < '~' THEN true ELSE {filled} END
        )"""

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """The rows of the table, slowly, but with the line numbers that an editor shows."""
        with self._source.open_text() as text:
            try:
                for number, (line, row) in enumerate(self.layout.dialect.records(text)):
                    if number >= self.layout.skipped and not is_blank(row):
                        yield line, row
            except BrokenRecord as error:
                raise InvalidError(f"{self.name}, {error}") from None

    def place(self, index: int, value: str) -> str:
        # DuckDB drops a space on either side of a quoted value, and Python does not.
        matches = (
            line
            for line, row in self._records()
            if index < len(row) and row[index].strip() == value.strip()
        )
        return next((f"{self.name}, line {line}" for line in matches), self.name)

    def mend(self, error: duckdb.Error) -> None:
        if self._tidied:
            super().mend(error)
        self._tidy()

    def _tidy(self) -> None:
        """Name the bad row or, if there is none, read from a copy in strict CSV.

        DuckDB's lenient mode would take mixed line ends too, but it also drops surplus fields.
        """
        width = self.layout.width
        # The fields after the last name hold nothing but a trailing delimiter.
        needed = max((i + 1 for i, column in enumerate(self.columns) if column.name), default=width)
        copy = self._source.scratch_copy()
        with copy.path.open("w", encoding="utf-8", newline="") as target:
            writer = csv.writer(target, quoting=csv.QUOTE_ALL)
            for line, row in self._records():
                if len(row) < needed or not is_blank(row[width:]):
                    first = "header" if self.layout.header else "first row"
                    raise InvalidError(
                        f"{self.name}, line {line}: the row has {len(row)} "
                        f"field{'s' * (len(row) != 1)}, but the {first} has {width}: "
                        f"{excerpt(self.layout.dialect.delimiter.join(row))}"
                    )
                writer.writerow(row[:width] + [""] * (width - len(row)))
        self._tidied = True
        self._read(copy, Dialect(","), skip=0)

    def remark(self, found: Mapping[str, str | None], notify: _Notify) -> None:
        if self._says_nothing_of_layout and self.layout.titles:
            rows = "1 row" if self.layout.titles == 1 else f"{self.layout.titles} rows"
            notify(f"{self.name}: passed over {rows} above the table; --skip overrides this")
        if self._says_nothing_of_layout and self.layout.header is None:
            notify(f"{self.name}: the first row is read as data; if it is a header, use --header")
        if totals := found["totals"]:
            notify(f"{self.place(0, totals)}: this looks like a totals row, but is read as data")


def open_file(
    source: Source,
    engine: duckdb.DuckDBPyConnection,
    options: ReadOptions,
    table_types: Mapping[str, str],
) -> DataFile:
    """`table_types` are the types already settled, by column name in lower case."""
    match source.format:
        case Format.PARQUET:
            return ParquetFile(source, engine)
        case Format.JSON:
            return JsonFile(source, engine, table_types)
        case Format.CSV:
            return CsvFile(source, engine, options, list(table_types))


def excerpt(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def _is_nested(type_name: str) -> bool:
    return type_name.endswith(("]", ")"))


def _storable(type_name: str) -> str:
    """No column can have the type of a bare NULL."""
    return re.sub(r'"NULL"(?=[,)\[]|$)', "VARCHAR", type_name)
