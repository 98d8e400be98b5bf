"""A process's own directory: private, locked, and holding small records that survive a crash."""

import fcntl
import json
import os
import time
from pathlib import Path
from typing import IO, Any

from wattdb_common.errors import InvalidError, UnsupportedError


def make_private_directory(directory: Path) -> None:
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidError(f"cannot use {directory} as a directory: {error.strerror}") from None


def try_lock(directory: Path) -> IO[bytes] | None:
    """Lock `directory`, unless it is locked. The lock ends with the last copy of the open file."""
    try:
        lock = (directory / "lock").open("ab")
    except OSError as error:
        raise InvalidError(f"cannot write in {directory}: {error.strerror}") from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        return None
    return lock


def wait_for_lock(directory: Path, timeout_s: float) -> IO[bytes] | None:
    deadline = time.monotonic() + timeout_s
    while (lock := try_lock(directory)) is None and time.monotonic() < deadline:
        time.sleep(0.01)
    return lock


def own_directory(directory: Path, owner: str) -> IO[bytes]:
    make_private_directory(directory)
    # The last owner may be just ending.
    lock = wait_for_lock(directory, timeout_s=2)
    if lock is None:
        raise InvalidError(f"another {owner} is already running in {directory}")
    return lock


def read_record(path: Path, format_version: int) -> dict[str, Any] | None:
    """What `write_record` stored, or None if there is no such file."""
    try:
        record = dict(json.loads(path.read_bytes()))
    except FileNotFoundError, NotADirectoryError:
        return None
    except (OSError, TypeError, ValueError) as error:
        raise InvalidError(f"cannot read {path}: {error}") from None
    if (found := record.pop("format", None)) != format_version:
        raise UnsupportedError(
            f"{path} has format {found}, and this release of WattDB reads format {format_version}"
        )
    return record


def write_record(path: Path, format_version: int, record: dict[str, Any]) -> None:
    write_private(path, json.dumps({"format": format_version, **record}, indent=2))


def write_private(path: Path, text: str) -> None:
    """Replace the file whole, durably, and readable by its owner alone."""
    draft = path.with_suffix(".new")
    try:
        with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(text + "\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        parent = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(parent)
        finally:
            os.close(parent)
    except OSError as error:
        raise InvalidError(f"cannot write {path}: {error.strerror}") from None


def make_token_file(path: Path) -> Path:
    """Generate a token there, unless there is one."""
    if not path.exists():
        make_private_directory(path.parent)
        write_private(path, os.urandom(24).hex())
    return path
