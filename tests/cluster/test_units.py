import pytest

from wattdb_common.errors import InvalidError
from wattdb_common.units import format_size, format_time, parse_size, parse_time


@pytest.mark.parametrize(
    ("text", "size_bytes"),
    [("512MB", 512_000_000), (" 1.5 GiB ", 3 * 2**29), ("2g", 2 * 10**9), ("4096", 4096)],
)
def test_sizes(text, size_bytes):
    assert parse_size(text) == size_bytes


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("250ms", 0.25), ("10", 10), ("5min", 300), ("1.5 H", 5400), ("2 Seconds", 2), (".5s", 0.5)],
)
def test_times(text, seconds):
    assert parse_time(text) == seconds


@pytest.mark.parametrize("parse", [parse_size, parse_time])
@pytest.mark.parametrize("text", ["", "-1", "fast", "1,5", "nan", "3 parsecs", "9" * 400])
def test_nonsense_is_refused_with_an_example(parse, text):
    with pytest.raises(InvalidError, match="such as"):
        parse(text)


def test_formatting():
    assert [format_size(n) for n in (12, 1500, 106e6, 2e9)] == ["12 B", "1.5 kB", "106 MB", "2 GB"]
    assert [format_time(s) for s in (0.0123, 90, 600)] == ["12.3 ms", "90 s", "10 min"]
