"""Where the table is in a text file: its delimiter, its quoting and its header.

DuckDB's own sniffer takes bad rows near the top for a title, and drops them without a word.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from wattdb.loading.options import ReadOptions
from wattdb.loading.sources import Source
from wattdb_common.errors import InvalidError

ROW_BYTES_MAX = 16_000_000

# Where two fit equally, the comma is likelier to be part of a value.
_DELIMITERS = "\t;|,"
_SAMPLE_CHARACTERS = 2**18
_TITLE_ROWS_MAX = 50
_NUMBER_OR_DATE = re.compile(r"[-+]?\.?\d[\d.,:/ T+-]*|true|false", re.IGNORECASE)
_YEAR = re.compile(r"(19|20)\d\d(-\d\d){0,2}")

_Row = list[str]


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'
    escape: str = '"'
    spaced: bool = False
    """Whether a space follows each delimiter."""

    def records(self, lines: Iterable[str]) -> Iterator[tuple[int, _Row]]:
        """Each record, with the line that it starts on. Raises BrokenRecord."""
        csv.field_size_limit(ROW_BYTES_MAX)
        reader = csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=None if self.escape == self.quote else self.escape,
            skipinitialspace=self.spaced,
            strict=True,
        )
        line = 1
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise BrokenRecord(line, str(error)) from None


class BrokenRecord(Exception):
    def __init__(self, line: int, cause: str) -> None:
        self.line = line
        if "field limit" in cause:
            cause = f"a quote is never closed, or a value passes {ROW_BYTES_MAX:,} characters"
        elif "end of data" in cause:
            cause = "a quote is never closed"
        else:
            cause = "text follows a closing quote; if quotes are plain text here, use --quote ''"
        super().__init__(f"line {line}: {cause}")


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    titles: int
    """How many records stand above the table."""
    header: _Row | None
    width: int

    @property
    def skipped(self) -> int:
        return self.titles + (self.header is not None)


def is_blank(row: _Row) -> bool:
    return not "".join(row).strip()


def find_layout(source: Source, options: ReadOptions, known_names: Sequence[str]) -> Layout:
    """`known_names` are the columns of the table, if it exists."""
    with source.open_text() as text:
        lines = list(islice(text, (options.skip or 0) + 1))
        lines += text.readlines(_SAMPLE_CHARACTERS)
    if "\0" in lines[0]:
        raise InvalidError(
            f"{source.name} is not CSV, JSON or Parquet, or it needs --encoding, such as utf-16-le"
        )
    dialect = _find_dialect(lines, options)
    rows = _parse(dialect, lines)
    skip = options.skip or int(bool(_stated_delimiter(lines)))
    filled = [number for number, row in enumerate(rows) if number >= skip and not is_blank(row)]
    if not filled:
        try:
            list(dialect.records(lines))
        except BrokenRecord as error:
            raise InvalidError(f"{source.name}, {error}") from None
        raise InvalidError(f"{source.name} has neither a header nor rows")

    known = {name.casefold() for name in known_names}
    first = filled[0]
    if options.skip is None and options.header is not False:
        first = _find_header(rows, filled, known)
    row = rows[first]
    has_header = options.header
    if has_header is None:
        has_header = bool(_known_among(row, known)) or _reads_as_names(row)
    if len(row) > 1 and all(cell.startswith(" ") for cell in row[1:]) and has_header:
        dialect = replace(dialect, spaced=True)
        row = _parse(dialect, lines)[first]
    return Layout(dialect, first, row if has_header else None, len(row))


def _parse(dialect: Dialect, lines: list[str]) -> list[_Row]:
    """The records up to the first broken one, which may merely be where the sample ends."""
    rows = []
    with suppress(BrokenRecord):
        for _, row in dialect.records(lines):
            rows.append(row)
    return rows


def _stated_delimiter(lines: list[str]) -> str | None:
    found = re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)
    return found[1] if found else None


def _find_dialect(lines: list[str], options: ReadOptions) -> Dialect:
    stated = options.delimiter or _stated_delimiter(lines)
    if stated in ("tab", r"\t"):
        stated = "\t"
    if len(stated or " ") != 1 or len(options.quote or " ") != 1:
        raise InvalidError("--delimiter and --quote each take one character")
    quote = '"' if options.quote is None else options.quote
    if stated and stated in quote + "\r\n":
        raise InvalidError(f"{stated!r} cannot be the delimiter")
    candidates = [Dialect(delimiter, quote, quote) for delimiter in stated or _DELIMITERS]
    if quote and any("\\" + quote in line for line in lines):
        candidates += [replace(dialect, escape="\\") for dialect in candidates]
    if options.quote is None and "\t" in (stated or _DELIMITERS):
        candidates.append(Dialect("\t", "", ""))

    def fit(dialect: Dialect) -> int:
        """How many rows have the commonest width. Spaces before quotes do not count against it."""
        rows = _parse(replace(dialect, spaced=dialect.delimiter != " "), lines)
        widths = Counter(len(row) for row in rows[options.skip or 0 :] if not is_blank(row))
        width = max(widths, key=lambda width: (widths[width], width), default=0)
        return widths[width] if width > 1 else 0

    fits = {dialect: fit(dialect) for dialect in candidates}
    best = max(fits, key=fits.__getitem__)
    return best if fits[best] else Dialect(stated or ",", quote, quote)


def _known_among(row: _Row, known: set[str]) -> int:
    return len({cell.strip().casefold() for cell in row} & known)


def _reads_as_names(row: _Row) -> bool:
    """Names are not numbers or dates, except for a run of periods, as in "country,2023,2024"."""
    values = [cell.strip() for cell in row if _NUMBER_OR_DATE.fullmatch(cell.strip())]
    if not values:
        return True
    periods = len(values) > 1 and all(map(_YEAR.fullmatch, values))
    return periods and values == sorted(set(values)) and row[0].strip() != values[0]


def _find_header(rows: list[_Row], filled: list[int], known: set[str]) -> int:
    """The first row of the table. Rows above it are passed over only for a row of names."""
    top = filled[:_TITLE_ROWS_MAX]
    named = max(top, key=lambda number: _known_among(rows[number], known))
    if _known_among(rows[named], known) * 2 > _cells(rows[named]):
        return named

    width = max(
        Counter(len(rows[number]) for number in filled).items(), key=lambda item: item[::-1]
    )[0]
    used = max(_cells(rows[number]) for number in filled if len(rows[number]) == width)
    for number in top:
        row = rows[number]
        # A data frame's index has no name, and a row of group names has gaps.
        is_full = _cells(row) * 2 > used or _cells(row) == _cells(row[1:]) == used - 1 > 0
        is_comment = row[0].startswith("#") and len(row) != width
        if is_full and not is_comment and not _heads_table_below(rows, number, width, used):
            return number if _reads_as_names(row) and len(row) == width else filled[0]
    return filled[0]


def _cells(row: _Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _heads_table_below(rows: list[_Row], start: int, width: int, used: int) -> bool:
    """Whether this is a line such as "Sales, March" or "Exported:,2024-03-01", which can be as
    wide as a narrow table. An empty row and a full row of names must come soon after it."""
    row = rows[start]
    for number in range(start + 1, min(len(rows) - 2, _TITLE_ROWS_MAX)):
        names, values = rows[number + 1], rows[number + 2]
        if is_blank(rows[number]) and len(names) == width and _cells(names) == used:
            is_prose = row[0].endswith(":") or row[-1].startswith(" ") or not _reads_as_names(row)
            is_over_values = is_prose and not _reads_as_names(values)
            differs = len(row) != width or _cells(row) < used
            return _reads_as_names(names) and (differs or is_over_values)
        if _cells(rows[number]) > 2:
            break
    return False
