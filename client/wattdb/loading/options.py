"""What a user can say about files that do not speak for themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum


class Format(StrEnum):
    CSV = "csv"
    JSON = "json"
    PARQUET = "parquet"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


class DateOrder(StrEnum):
    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"


class Totals(StrEnum):
    KEEP = "keep"
    SKIP = "skip"


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Whatever is None is taken from the file."""

    format: Format | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    header: bool | None = None
    skip: int | None = None
    totals: Totals | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    date_format: str | None = None
    nulls: Sequence[str] = ()
    types: Mapping[str, str] = field(default_factory=dict)
