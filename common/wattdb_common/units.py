"""Sizes and times as people type and read them."""

import re
from collections.abc import Mapping

from wattdb_common.errors import InvalidError

# As in DuckDB, a kilobyte is 1000 bytes and a kibibyte 1024.
_BYTES_PER_UNIT = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", start=1)
    for suffix, base in (("", 1000), ("b", 1000), ("i", 1024), ("ib", 1024))
}
_SECONDS_PER_UNIT = {
    name: seconds
    for seconds, names in (
        (0.001, ("ms", "millisecond", "milliseconds")),
        (1, ("", "s", "sec", "secs", "second", "seconds")),
        (60, ("m", "min", "mins", "minute", "minutes")),
        (3600, ("h", "hr", "hour", "hours")),
        (86400, ("d", "day", "days")),
    )
    for name in names
}
_QUANTITY = re.compile(r"\s*(\d{1,18}(?:\.\d{0,18})?|\.\d{1,18})\s*([a-z]*)\s*")


def parse_size(text: str) -> int:
    """The bytes in `512MB` or `1.5 GiB`. A bare number is bytes."""
    return round(_parse(text, _BYTES_PER_UNIT, "a size, such as 512MB or 2GiB"))


def parse_time(text: str) -> float:
    """The seconds in `250ms`, `10s` or `5min`. A bare number is seconds."""
    return _parse(text, _SECONDS_PER_UNIT, "a time, such as 250ms, 10s or 5min")


def format_size(size_bytes: float) -> str:
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size_bytes >= scale:
            return f"{_round_for_reading(size_bytes / scale)} {unit}"
    return f"{size_bytes:.0f} B"


def format_time(seconds: float) -> str:
    for unit, scale, least_s in (("h", 3600, 7200), ("min", 60, 120), ("s", 1, 1)):
        if seconds >= least_s:
            return f"{_round_for_reading(seconds / scale)} {unit}"
    return f"{_round_for_reading(seconds * 1000)} ms"


def _parse(text: str, units: Mapping[str, float], expected: str) -> float:
    match = _QUANTITY.fullmatch(text.lower())
    if match is None or match[2] not in units:
        raise InvalidError(f"{text!r} is not {expected}")
    return float(match[1]) * units[match[2]]


def _round_for_reading(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"
