"""A directory of segment files. A file appears whole and synced, or not at all."""

import os
import re
import shutil
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wattdb_common.engine.duck import duck_errors
from wattdb_common.errors import InvalidError, LimitError, WattError

_CHUNK_BYTES = 2**20
# Segments leave this much to the catalog, so that a table can still be dropped.
_RESERVE_BYTES = 8 * 2**20
_ID = re.compile(r"[0-9a-f]{32}")


class SegmentFiles:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._unfinished = directory / "unfinished"
        shutil.rmtree(self._unfinished, ignore_errors=True)
        self._unfinished.mkdir(parents=True, exist_ok=True)

    def path(self, segment: str) -> Path:
        if not _ID.fullmatch(segment):
            raise InvalidError(f"{segment!r} is not a segment's id")
        return self.directory / f"{segment}.segment"

    def ids(self) -> list[str]:
        return [path.stem for path in self.directory.glob("*.segment")]

    @contextmanager
    def creating(self, segment: str) -> Iterator[Path]:
        """A path to write to, which becomes the segment if the block ends well."""
        scratch = self._unfinished / uuid.uuid4().hex
        try:
            with duck_errors():
                scratch.mkdir()
                yield scratch / "file"
                _sync(scratch / "file")
                if shutil.disk_usage(scratch).free < _RESERVE_BYTES:
                    raise LimitError("the disk is full")
                (scratch / "file").replace(self.path(segment))
                _sync(self.directory)
                self._damaged_path(segment).unlink(missing_ok=True)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def receive(self, segment: str, checksum: int, chunks: Iterable[bytes]) -> None:
        with self.creating(segment) as path:
            write_checked(path, segment, checksum, chunks)

    def chunks(self, segment: str) -> Iterator[bytes]:
        try:
            with self.path(segment).open("rb") as file:
                while chunk := file.read(_CHUNK_BYTES):
                    yield chunk
        except OSError as error:
            raise WattError(f"segment {segment} cannot be read: {error.strerror}") from None

    def checksum(self, segment: str) -> int:
        checksum = 0
        for chunk in self.chunks(segment):
            checksum = zlib.crc32(chunk, checksum)
        return checksum

    def is_sound(self, segment: str, checksum: int) -> bool:
        try:
            return self.checksum(segment) == checksum
        except WattError:
            return False

    def remove(self, segment: str) -> None:
        self.path(segment).unlink(missing_ok=True)

    def set_aside(self, segment: str) -> None:
        """A damaged file may be all that is left of its rows, so it stays until it is replaced."""
        with suppress(FileNotFoundError):
            self.path(segment).replace(self._damaged_path(segment))

    def _damaged_path(self, segment: str) -> Path:
        return self.path(segment).with_suffix(".damaged")


def write_checked(path: Path, segment: str, checksum: int, chunks: Iterable[bytes]) -> None:
    written = 0
    with path.open("wb") as file:
        for chunk in chunks:
            file.write(chunk)
            written = zlib.crc32(chunk, written)
    if written != checksum:
        raise WattError(f"the copy of segment {segment} fails its checksum")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
