"""Reads load traces, lists of arrivals and measured query costs from CSV files."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from wattdb_bench.simulator.loads import Mix
from wattdb_bench.simulator.model import Kind, Query
from wattdb_common.errors import InvalidError, LimitError

SECONDS_MAX = 366 * 86_400
WORK_S_MAX = 86_400
_SEPARATORS = ",;\t|"
_HEADER_LINES_MAX = 50


def read_trace(path: Path) -> list[float]:
    """The requests in each minute, from the first one listed. A minute left out has none."""
    requests: dict[int, float] = {}
    for where, row in _rows(path, ("minute", "requests")):
        if not row["minute"].is_integer():
            raise InvalidError(f"{where}: minute must be a whole number, not {row['minute']:g}")
        if int(row["minute"]) in requests:
            raise InvalidError(f"{where}: minute {row['minute']:.0f} is listed twice")
        requests[int(row["minute"])] = row["requests"]
    first, last = min(requests), max(requests)
    if (last - first) * 60 > SECONDS_MAX:
        raise LimitError(f"{path} spans more than a year")
    return [requests.get(minute, 0.0) for minute in range(first, last + 1)]


def read_arrivals(path: Path) -> list[Query]:
    queries = []
    for where, row in _rows(path, ("second", "work_s")):
        if row["second"] > SECONDS_MAX or row["work_s"] > WORK_S_MAX:
            raise LimitError(f"{where}: a query must arrive within a year and run at most a day")
        queries.append(Query(row["second"], row["work_s"]))
    return sorted(queries, key=lambda query: query.second)


def read_costs(path: Path) -> Mix:
    """One kind of query a line: its `work_s`, and whichever of the other costs were measured."""
    mix = []
    others = ("offload_work_s", "offload_bytes", "read_bytes", "memory_bytes")
    for where, row in _rows(path, ("work_s",), others):
        work_s = row["work_s"]
        offload_work_s, *sizes_bytes = (row.get(column, 0.0) for column in others)
        if not 0 < work_s <= WORK_S_MAX or offload_work_s > work_s:
            raise InvalidError(
                f"{where}: work_s must be above 0, at most a day, and include offload_work_s"
            )
        mix.append((work_s, Kind(where, True, offload_work_s / work_s, *map(int, sizes_bytes))))
    return mix


def _rows(
    path: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[tuple[str, dict[str, float]]]:
    """Each row's place and numbers. Titles, empty rows, comments and other columns are skipped."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        skipped, separator, names = _find_header(path, lines, required)
        columns = {name: names.index(name) for name in (*required, *optional) if name in names}
        found = False
        reader = csv.reader(lines[skipped:], delimiter=separator, skipinitialspace=True)
        for cells in reader:
            if not "".join(cells).strip() or cells[0].startswith("#"):
                continue
            where = f"{path}, line {skipped + reader.line_num}"
            if "".join(cells[len(names) :]).strip():
                raise InvalidError(f"{where} has more values than the header has columns")
            cells += [""] * (len(names) - len(cells))
            found = True
            yield where, {n: _number(cells[i], separator, where, n) for n, i in columns.items()}
    except OSError as error:
        raise InvalidError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InvalidError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from None
    except csv.Error as error:
        raise InvalidError(f"cannot read {path}: {error}") from None
    if not found:
        raise InvalidError(f"{path} has no rows below its header")


def _find_header(
    path: Path, lines: list[str], required: Sequence[str]
) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_HEADER_LINES_MAX], start=1):
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]
            if all(name in names for name in required):
                return number, separator, names
    raise InvalidError(f"{path} has no header with the columns {','.join(required)}")


def _number(cell: str, separator: str, where: str, column: str) -> float:
    text = cell.strip()
    # Spreadsheets that separate with semicolons write 1.234 for a thousand and more.
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}" if separator != ";" else r"[1-9]\d{0,2}\.\d{3}", text):
        raise InvalidError(
            f"{where}: {column} {text!r} could be a decimal or thousands; "
            "save the file with commas between values, and without thousands separators"
        )
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise InvalidError(f"{where}: {column} must be a number from 0 up, not {text!r}")
    return value
