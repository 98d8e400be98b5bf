"""WattDB: a distributed SQL database whose power draw follows its load."""

from typing import Any

from wattdb.connection import connect

__all__ = ["connect"]

# The rest of what DB-API 2.0 asks of a module is the driver's, which is slow to import.
_DB_API = """
    apilevel paramstyle threadsafety Warning Error InterfaceError DatabaseError DataError
    OperationalError IntegrityError InternalError ProgrammingError NotSupportedError
    Date Time Timestamp DateFromTicks TimeFromTicks TimestampFromTicks
    STRING BINARY NUMBER DATETIME ROWID
"""


def __getattr__(name: str) -> Any:
    if name not in _DB_API.split():
        raise AttributeError(f"module 'wattdb' has no attribute {name!r}")
    from adbc_driver_flightsql import dbapi

    return getattr(dbapi, name)
