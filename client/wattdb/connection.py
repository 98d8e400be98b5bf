"""Connecting with the stock ADBC driver, and reading its errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from wattdb.urls import parse_url
from wattdb_common import errors
from wattdb_common.addresses import MASTER_NAME

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Connection

# The driver's own limit of 16 MiB would refuse most DataFrames, which it sends as one message.
_MESSAGE_BYTES_MAX = 256 * 2**20

# The driver wraps the master's line: "NOT_FOUND: [FlightSQL] ... (NotFound; Prepare)".
_DRIVER_MESSAGE = re.compile(r"\[Flight ?SQL\] (.*) \((\w+); ", re.DOTALL)
_ERROR_TYPES: dict[str, type[errors.WattError]] = {
    "InvalidArgument": errors.InvalidError,
    "NotFound": errors.NotFoundError,
    "AlreadyExists": errors.AlreadyExistsError,
    "PermissionDenied": errors.ForbiddenError,
    "Unauthenticated": errors.ForbiddenError,
    "Unimplemented": errors.UnsupportedError,
    "FailedPrecondition": errors.ConstraintError,
    "Aborted": errors.ConflictError,
    "ResourceExhausted": errors.LimitError,
    "Canceled": errors.CancelledError,
    "DeadlineExceeded": errors.TimedOutError,
    "Unavailable": errors.UnavailableError,
}
_TRANSPORT_FAILURES = ("connection error", "error reading from server", "closing transport")


def connect(url: str | None = None, *, autocommit: bool = True) -> Connection:
    """A DB-API 2.0 connection to the cluster at `url`, as printed by `wattdb url`.

    With no URL, the cluster is found as the commands find it: through WATTDB_URL, else through
    WATTDB_DIR, else in the default directory.
    """
    import adbc_driver_flightsql
    from adbc_driver_flightsql import ConnectionOptions, DatabaseOptions
    from adbc_driver_manager import AdbcConnection

    from wattdb import driver

    if url is None:
        from wattdb.discovery import find_url

        url = find_url(None, None)
    endpoint = parse_url(url)
    options = {
        DatabaseOptions.AUTHORIZATION_HEADER.value: f"Bearer {endpoint.token}",
        DatabaseOptions.WITH_MAX_MSG_SIZE.value: str(_MESSAGE_BYTES_MAX),
    }
    if endpoint.ca:
        options[DatabaseOptions.TLS_ROOT_CERTS.value] = endpoint.ca
        options[DatabaseOptions.TLS_OVERRIDE_HOSTNAME.value] = MASTER_NAME
    database = adbc_driver_flightsql.connect(f"{endpoint.scheme}://{endpoint.address}", options)
    kind = driver.Connection if autocommit else driver.ManualCommitConnection
    connection = kind(database, AdbcConnection(database), autocommit=True)
    try:
        # The driver would keep quiet about a wrong address or token until the first statement.
        connection.adbc_connection.get_option(ConnectionOptions.OPTION_SESSION_OPTIONS.value)
        if isinstance(connection, driver.ManualCommitConnection):
            connection.begin()
    except BaseException:
        connection.close()
        raise
    return connection


@contextmanager
def plain_errors() -> Iterator[None]:
    """Inside the block, a driver's error becomes the WattError that the master raised."""
    try:
        yield
    except errors.WattError:
        raise
    except Exception as error:
        # Not only the driver's own types: an error in mid-result can arrive as one of pyarrow's.
        found = _DRIVER_MESSAGE.search(str(error))
        if found is None:
            raise
        message, status = found.groups()
        if status == "Unavailable" and "authentication handshake failed" in message:
            message = "the master has no certificate that this URL trusts; see `wattdb url`"
        elif status == "Unavailable" and message.startswith(_TRANSPORT_FAILURES):
            message = "the master cannot be reached; `wattdb up` starts a local cluster"
        elif message == "context canceled":
            message = "the statement was cancelled"
        raise _ERROR_TYPES.get(status, errors.WattError)(message) from None
