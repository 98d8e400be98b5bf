"""What WattDB tells drivers about itself: Flight SQL's SqlInfo, by the specification's numbers."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import pyarrow as pa

from wattdb_master.connections import limits

_KINDS = [
    pa.field("string_value", pa.string()),
    pa.field("bool_value", pa.bool_()),
    pa.field("bigint_value", pa.int64()),
    pa.field("int32_bitmask", pa.int32()),
    pa.field("string_list", pa.list_(pa.string())),
    pa.field("int32_to_int32_list_map", pa.map_(pa.int32(), pa.list_(pa.int32()))),
]
_TEXT, _FLAG, _BIGINT, _INT, _TEXTS, _MAP = range(len(_KINDS))

SCHEMA = pa.schema(
    [
        pa.field("info_name", pa.uint32(), nullable=False),
        pa.field("value", pa.dense_union(_KINDS), nullable=False),
    ]
)

_YES, _NO = (_FLAG, True), (_FLAG, False)
_NO_LIMIT = (_BIGINT, 0)
_REPEATABLE_READ = 3  # The nearest to snapshot isolation.


def _words(text: str) -> tuple[int, list[str]]:
    return _TEXTS, text.split()


_FACTS: dict[int, tuple[int, Any]] = {
    0: (_TEXT, "WattDB"),
    1: (_TEXT, version("wattdb")),
    2: (_TEXT, pa.__version__),
    3: _NO,  # read only
    4: _YES,  # SQL
    5: _NO,  # Substrait
    8: (_INT, 1),  # transactions, without savepoints
    9: _YES,  # cancellation
    10: _YES,  # bulk ingest
    11: _YES,  # bulk ingest inside a transaction
    100: (_INT, 0),  # prepared statements never time out
    101: (_INT, 0),  # nor do transactions
    500: _NO,  # CREATE and DROP of catalogs
    501: _YES,  # of schemas
    502: _YES,  # of tables
    503: (_INT, 1),  # names ignore case
    504: (_TEXT, '"'),  # the quote around names
    505: (_INT, 1),  # quoted names ignore case too
    506: _YES,  # every table can be read
    507: (_INT, 3),  # NULLs sort last
    513: (_TEXT, "\\"),  # the escape in filter patterns
    514: (_TEXT, "$"),  # further characters in unquoted names
    515: _YES,  # column aliases
    516: _YES,  # NULL + NULL is NULL
    517: (_MAP, []),  # CONVERT
    518: _YES,  # table aliases
    519: _NO,  # which must differ from the table's name
    520: _YES,  # expressions in ORDER BY
    521: _YES,  # ORDER BY columns that are not selected
    522: (_INT, 0b11),  # likewise GROUP BY
    523: _YES,  # LIKE ... ESCAPE
    524: _YES,  # NOT NULL
    525: (_INT, 0b11),  # ODBC's minimum and core grammars
    526: (_INT, 0b1),  # entry-level SQL-92
    527: _NO,  # the integrity enhancement facility, which has foreign keys
    528: (_INT, 0b110),  # left, right and full outer joins
    529: (_TEXT, "schema"),
    530: (_TEXT, "procedure"),
    531: (_TEXT, "database"),
    532: _YES,  # a qualified name begins with its catalog
    533: (_INT, 0b10),  # schemas in index definitions
    534: (_INT, 0b10),  # catalogs in index definitions
    535: (_INT, 0),  # positioned updates and deletes
    536: _NO,  # SELECT FOR UPDATE
    537: _NO,  # stored procedures
    538: (_INT, 0b1111),  # subqueries in comparisons, EXISTS, IN and ANY
    539: _YES,  # correlated subqueries
    540: (_INT, 0b11),  # UNION and UNION ALL
    **dict.fromkeys(range(541, 562), _NO_LIMIT),  # lengths and counts, but for the next three
    549: (_BIGINT, limits.CONNECTIONS_MAX),
    556: _YES,  # a row's size includes its BLOBs
    557: (_BIGINT, limits.STATEMENT_BYTES_MAX),
    562: (_BIGINT, _REPEATABLE_READ),  # the default isolation, which JDBC reads as a long
    563: _YES,  # transactions
    564: (_INT, 1 << _REPEATABLE_READ),
    565: _NO,  # DDL commits a transaction
    566: _NO,  # DDL is ignored in one
    567: (_INT, 0b10),  # results are forward-only
    568: (_INT, 0),  # their concurrency: unspecified,
    569: (_INT, 0b10),  # forward-only, which is read-only,
    570: (_INT, 0),  # and the two that scroll
    571: (_INT, 0),
    572: _YES,  # batches of updates
    573: _NO,  # savepoints
    574: _NO,  # named parameters of procedures
    575: _NO,  # updates to a LOB go to a copy
    576: _NO,  # functions through the CALL escape
    508: _words("ANTI ASOF ILIKE LIMIT OFFSET PIVOT POSITIONAL QUALIFY SEMI UNPIVOT"),  # keywords
    # The Open Group's numeric, string, system and time functions that DuckDB has by the same name.
    509: _words(
        "ABS ACOS ASIN ATAN ATAN2 CEILING COS COT DEGREES EXP FLOOR LOG10 MOD PI POWER RADIANS "
        "ROUND SIGN SIN SQRT TAN"
    ),
    510: _words(
        "ASCII CHAR_LENGTH CONCAT LCASE LEFT LENGTH LTRIM REPEAT REPLACE RIGHT RTRIM SUBSTRING "
        "UCASE"
    ),
    511: _words("IFNULL"),
    512: _words(
        "CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP DAYNAME DAYOFMONTH DAYOFYEAR EXTRACT HOUR "
        "MINUTE MONTH MONTHNAME NOW QUARTER SECOND WEEK YEAR"
    ),
}


def table(numbers: Sequence[int]) -> pa.Table:
    """The facts with these numbers, or all of them if none is given."""
    chosen = [number for number in numbers or sorted(_FACTS) if number in _FACTS]
    values: list[list[Any]] = [[] for _ in _KINDS]
    kinds, offsets = [], []
    for number in chosen:
        kind, value = _FACTS[number]
        kinds.append(kind)
        offsets.append(len(values[kind]))
        values[kind].append(value)
    union = pa.UnionArray.from_dense(
        pa.array(kinds, pa.int8()),
        pa.array(offsets, pa.int32()),
        [pa.array(column, field.type) for column, field in zip(values, _KINDS, strict=True)],
        [field.name for field in _KINDS],
    )
    return pa.table([pa.array(chosen, pa.uint32()), union], schema=SCHEMA)
