"""Delimited text, read strictly by DuckDB, so that no row is lost or padded in silence."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Mapping

import duckdb

from wattdb.loading.csv_layout import ROW_BYTES_MAX, BrokenRecord, Dialect, find_layout, is_blank
from wattdb.loading.data_file import Column, Content, DataFile, Notify, excerpt
from wattdb.loading.options import ReadOptions, Totals
from wattdb.loading.sources import Source
from wattdb.wording import count_rows
from wattdb_common.errors import InvalidError
from wattdb_common.quoting import quote_text

_TOTALS = " *((grand |sub)?totals?|sum(me)?|gesamt):? *"
_IS_TOTAL = f"regexp_full_match(c0, '{_TOTALS}', 'i')"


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
        self._totals = options.totals
        self.remarks = {} if options.totals else {"totals": f"any_value(c0) FILTER ({_IS_TOTAL})"}
        if layout.dialect.spaced:
            self._tidy()
        else:
            self._read(source.for_duckdb(), layout.dialect, layout.skipped)

    def _read(self, source: Source, dialect: Dialect, skip: int) -> None:
        # A row must fit the buffer, which DuckDB allocates whole however small the file is.
        row_bytes = ROW_BYTES_MAX
        if source.compression == "none":
            row_bytes = min(row_bytes, source.path.stat().st_size + 1024)
        names = [f"c{index}" for index in range(self.layout.width)]
        columns = ", ".join(f"{name}: 'VARCHAR'" for name in names)
        filled = " OR ".join(f"trim({name}) <> ''" for name in names)
        self._reader = f"""read_csv({source.path_sql}, compression = '{source.compression}',
            auto_detect = false, header = false, hive_partitioning = false, skip = {skip},
            delim = {quote_text(dialect.delimiter)}, quote = {quote_text(dialect.quote)},
            escape = {quote_text(dialect.escape)}, columns = {{{columns}}},
            max_line_size = {row_bytes}, buffer_size = {2 * row_bytes})"""
        # The first character of most rows shows that they are not empty.
        self.rows = f"""(FROM {self._reader}
            WHERE CASE WHEN c0 >= '!' AND c0 < '~' THEN true ELSE {filled} END)"""
        if self._totals is Totals.SKIP:
            self.rows = f"(FROM {self.rows} WHERE {_IS_TOTAL} IS NOT true)"

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """The rows of the table, slowly, but with the line numbers that an editor shows."""
        with self.source.open_text() as text:
            try:
                for number, (line, row) in enumerate(self.layout.dialect.records(text)):
                    if number >= self.layout.skipped and not is_blank(row):
                        yield line, row
            except BrokenRecord as error:
                raise InvalidError(f"{self.name}, {error}") from None

    def place(self, index: int, value: str) -> str | None:
        # DuckDB drops a space on either side of a quoted value, and Python does not.
        matches = (
            line
            for line, row in self._records()
            if index < len(row) and row[index].strip() == value.strip()
        )
        return next((f"{self.name}, line {line}" for line in matches), None)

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
        copy = self.source.scratch_copy()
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

    def remark(self, found: Mapping[str, str | None], notify: Notify) -> None:
        if self._says_nothing_of_layout and self.layout.titles:
            rows = count_rows(self.layout.titles)
            notify(f"{self.name}: passed over {rows} above the table; --skip overrides this")
        if self._says_nothing_of_layout and self.layout.header is None:
            notify(f"{self.name}: the first row is read as data; if it is a header, use --header")
        if self.layout.dialect.escape == "\\":
            notify(f"{self.name}: a backslash inside quotes is read as an escape")
        if self.layout.width == 1:
            # With one column, an empty row cannot be told from a missing value.
            query = f"SELECT count(*) - count(c0) FROM {self._reader}"
            if empty := self._engine.execute(query).fetchall()[0][0]:
                notify(f"{self.name}: passed over {count_rows(empty)} with no value")
        if label := found.get("totals"):
            self._refuse_closing_total()
            if place := self.place(0, label):
                notify(f"{place}: this looks like a totals row, but is read as data")

    def _refuse_closing_total(self) -> None:
        """Loaded as data, it would double every sum."""
        for line, row in deque(self._records(), maxlen=1):
            if re.fullmatch(_TOTALS, row[0], re.IGNORECASE):
                raise InvalidError(
                    f"{self.name}, line {line}: the last row looks like a total; "
                    "say what it is with --totals skip or --totals keep"
                )
