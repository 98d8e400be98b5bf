"""The hash that places rows. A shard is a range of its values, which are called buckets.

Stored data depends on it, so it is spelt out here and never uses DuckDB's own `hash`.
"""

import re

from wattdb_master.catalog.definitions import Column

BUCKETS = 2**16
INTEGER_SCHEME = "integer"
INTEGER_BITS = {"TINYINT": 7, "SMALLINT": 15, "INTEGER": 31, "BIGINT": 63}
"""Of the usual integer types, beside the sign."""

Range = tuple[int, int]
"""Buckets from the first up to, but not including, the second."""

_INTEGER = re.compile(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)")
# Types whose equal values have the same text, whatever the session's settings.
_EQUAL_AS_TEXT = re.compile(r"VARCHAR|UUID|BLOB|BOOLEAN|DATE|TIMESTAMP|DECIMAL\(\d+,\d+\)")


def is_integer(type_name: str) -> bool:
    return _INTEGER.fullmatch(type_name) is not None


def scheme_of(key: Column | None) -> str | None:
    """Equal keys of one scheme share a bucket. None if equal values of this key may not."""
    if key is None or key.collation:
        return None
    if is_integer(key.type):
        return INTEGER_SCHEME
    return key.type if _EQUAL_AS_TEXT.fullmatch(key.type) else None


def bucket_sql(value: str, scheme: str | None) -> str:
    if scheme == INTEGER_SCHEME:
        # Fibonacci hashing, on a remainder that is the same for every width of integer.
        hashed = f"(CAST(({value}) % 2147483647 AS BIGINT) * 2654435761) >> 16"
    else:
        hashed = f"md5_number(CAST({value} AS VARCHAR))"
    return f"CAST(coalesce(({hashed}) & {BUCKETS - 1}, 0) AS USMALLINT)"


def integer_bucket(key: int) -> int:
    """What `bucket_sql` gives, without the cost of a query. SQL's remainder keeps the sign."""
    remainder = abs(key) % 2147483647 * (-1 if key < 0 else 1)
    return (remainder * 2654435761 >> 16) % BUCKETS


def within_sql(bucket: str, ranges: list[Range]) -> str:
    tests = [f"{bucket} BETWEEN {start} AND {end - 1}" for start, end in ranges]
    return f"({' OR '.join(tests) or 'false'})"


def overlap(first: Range, second: Range) -> bool:
    return first[0] < second[1] and second[0] < first[1]
