"""Opening DuckDB safely, stopping it, and putting its errors in our terms."""

import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import duckdb
import pyarrow as pa

from wattdb_common import errors
from wattdb_common.cancellation import Cancellation
from wattdb_common.errors import WattError
from wattdb_common.quoting import quote_text

Cursor = duckdb.DuckDBPyConnection

_INTERRUPT_AGAIN_S = 0.05
_TOO_DEEP = "the statement is nested too deeply: it passes the limit on nesting"

_ERROR_KINDS: dict[str, type[WattError]] = {
    "Constraint": errors.ConstraintError,
    "Out of Memory": errors.LimitError,
    "Permission": errors.ForbiddenError,
    "Not implemented": errors.UnsupportedError,
    "IO": WattError,
    "Serialization": WattError,
    "INTERNAL": WattError,
    "FATAL": WattError,
}
_KIND = re.compile(r"([A-Za-z ]+?) Error: ")


def open_database(
    *, directories: Sequence[Path] = (), temp_directory: Path | None = None, **settings: str | int
) -> Cursor:
    """An in-memory DuckDB that can reach no extension, no Python variable and no other file."""
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            # One query's internal error must not fail every later one.
            "disable_database_invalidation": True,
            "arrow_lossless_conversion": True,
            "temp_directory": str(temp_directory or ""),
            **settings,
        }
    )
    allowed = ", ".join(quote_text(f"{directory}/") for directory in directories)
    database.execute(f"SET allowed_directories = [{allowed}]; SET enable_external_access = false")
    return database


@cache
def machine_settings() -> dict[str, str]:
    """Those that DuckDB takes from its machine, and that may differ from node to node."""
    with duckdb.connect(config={"threads": 1}) as database:
        ((zone,),) = database.execute("SELECT current_setting('TimeZone')").fetchall()
    return {"timezone": zone}


def apply_settings(cursor: Cursor, settings: Mapping[str, str]) -> None:
    """`cursor` has none of its own yet."""
    for name, value in settings.items():
        if value != machine_settings().get(name):
            cursor.execute(f"SET SESSION {name} = {quote_text(value)}")


def to_watt_error(error: Exception) -> WattError:
    # After an empty line DuckDB quotes the statement or gives advice on its own settings.
    message = " ".join(str(error).split("\n\n")[0].split())
    if "No space left on device" in message:
        return errors.LimitError("the disk is full")
    if "max_temp_directory_size" in str(error):
        return errors.LimitError("the query needs more swap than the node's swap_quota allows")
    if "Max expression depth limit" in message or "maximum nesting depth" in message:
        return errors.LimitError(_TOO_DEEP)
    kind = match[1] if (match := _KIND.match(message)) else ""
    if kind == "Catalog" and "already exists" in message:
        return errors.AlreadyExistsError(message)
    if kind == "Catalog" and "not exist" in message:
        return errors.NotFoundError(message)
    return _ERROR_KINDS.get(kind, errors.InvalidError)(message)


@contextmanager
def duck_errors(cancellation: Cancellation | None = None) -> Iterator[None]:
    """Raise a WattError for whatever DuckDB or Arrow raise in the block.

    Both wrap an error from a stream that they read, so the cause is taken from `cancellation`.
    """
    try:
        yield
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        if cancellation:
            cancellation.check()
        raise to_watt_error(error) from None
    except RecursionError:
        raise errors.LimitError(_TOO_DEEP) from None


@contextmanager
def interruptible(cursor: Cursor, cancellation: Cancellation) -> Iterator[None]:
    """Stop whatever the block runs on `cursor` once `cancellation` is cancelled."""
    ended = threading.Event()

    def keep_interrupting() -> None:
        # An interrupt between two statements is lost.
        with suppress(duckdb.ConnectionException):
            while not ended.is_set():
                cursor.interrupt()
                ended.wait(_INTERRUPT_AGAIN_S)

    cancellation.check()
    try:
        with (
            cancellation.calling(threading.Thread(target=keep_interrupting, daemon=True).start),
            duck_errors(cancellation),
        ):
            yield
    finally:
        ended.set()
