"""WattDB's column types, as JDBC and ODBC describe types."""

from typing import Any

import pyarrow as pa

SCHEMA = pa.schema(
    [
        pa.field("type_name", pa.string(), nullable=False),
        pa.field("data_type", pa.int32(), nullable=False),
        ("column_size", pa.int32()),
        ("literal_prefix", pa.string()),
        ("literal_suffix", pa.string()),
        ("create_params", pa.list_(pa.field("item", pa.string(), nullable=False))),
        pa.field("nullable", pa.int32(), nullable=False),
        pa.field("case_sensitive", pa.bool_(), nullable=False),
        pa.field("searchable", pa.int32(), nullable=False),
        ("unsigned_attribute", pa.bool_()),
        pa.field("fixed_prec_scale", pa.bool_(), nullable=False),
        ("auto_increment", pa.bool_()),
        ("local_type_name", pa.string()),
        ("minimum_scale", pa.int32()),
        ("maximum_scale", pa.int32()),
        pa.field("sql_data_type", pa.int32(), nullable=False),
        ("datetime_subcode", pa.int32()),
        ("num_prec_radix", pa.int32()),
        ("interval_precision", pa.int32()),
    ]
)

# XdbcDataType, Nullable and Searchable in the specification.
_CHAR, _DECIMAL, _INTEGER, _SMALLINT, _REAL, _DOUBLE = 1, 3, 4, 5, 7, 8
_DATETIME, _INTERVAL, _VARCHAR, _DATE, _TIME, _TIMESTAMP = 9, 10, 12, 91, 92, 93
_VARBINARY, _BIGINT, _TINYINT, _BIT = -3, -5, -6, -7
_NULLABLE = 1
_SEARCHABLE_BUT_NOT_LIKE, _SEARCHABLE = 2, 3


def _type(name: str, code: int, size: int | None, **facts: Any) -> dict[str, Any]:
    return {
        "type_name": name,
        "data_type": code,
        "sql_data_type": code,
        "column_size": size,
        "nullable": _NULLABLE,
        "case_sensitive": False,
        "searchable": _SEARCHABLE_BUT_NOT_LIKE,
        "fixed_prec_scale": False,
        **facts,
    }


def _number(name: str, code: int, digits: int, radix: int = 10, **facts: Any) -> dict[str, Any]:
    facts |= {"unsigned_attribute": name.startswith("U"), "auto_increment": False}
    return _type(name, code, digits, num_prec_radix=radix, **facts)


def _quoted(name: str, code: int, size: int | None, **facts: Any) -> dict[str, Any]:
    return _type(name, code, size, literal_prefix=f"{name} '", literal_suffix="'", **facts)


def _moment(name: str, code: int, size: int, subcode: int) -> dict[str, Any]:
    return _quoted(name, code, size, sql_data_type=_DATETIME, datetime_subcode=subcode)


_TYPES = [
    _type("BOOLEAN", _BIT, 1),
    _number("TINYINT", _TINYINT, 3),
    _number("UTINYINT", _TINYINT, 3),
    _number("SMALLINT", _SMALLINT, 5),
    _number("USMALLINT", _SMALLINT, 5),
    _number("INTEGER", _INTEGER, 10),
    _number("UINTEGER", _INTEGER, 10),
    _number("BIGINT", _BIGINT, 19),
    _number("UBIGINT", _BIGINT, 20),
    _number("HUGEINT", _DECIMAL, 38),
    _number(
        "DECIMAL",
        _DECIMAL,
        38,
        create_params=["precision", "scale"],
        minimum_scale=0,
        maximum_scale=38,
    ),
    _number("FLOAT", _REAL, 24, radix=2),
    _number("DOUBLE", _DOUBLE, 53, radix=2),
    _quoted("VARCHAR", _VARCHAR, None, case_sensitive=True, searchable=_SEARCHABLE),
    _quoted("UUID", _CHAR, 36),
    _quoted("BLOB", _VARBINARY, None),
    _quoted("INTERVAL", _INTERVAL, None),
    _moment("DATE", _DATE, 10, subcode=1),
    _moment("TIME", _TIME, 15, subcode=2),
    _moment("TIMESTAMP", _TIMESTAMP, 26, subcode=3),
    _moment("TIMESTAMPTZ", _TIMESTAMP, 32, subcode=5),
]


def rows(data_type: int | None) -> list[dict[str, Any]]:
    chosen = [row for row in _TYPES if data_type in (None, row["data_type"])]
    return sorted(chosen, key=lambda row: (row["data_type"], row["type_name"]))
