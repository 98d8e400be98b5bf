"""The files to load: finding them, unpacking them and telling their formats."""

import bz2
import codecs
import glob
import gzip
import io
import lzma
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import pyarrow as pa

from wattdb.loading.options import Format, ReadOptions
from wattdb_common.errors import InvalidError, NotFoundError
from wattdb_common.quoting import quote_text

_MAGIC = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\xfd7zXZ": "xz",
    b"PK\x03\x04": "zip",
    **{b"BZh%d1AY&SY" % level: "bz2" for level in range(1, 10)},
}
_READ_BY_DUCKDB = ("none", "gzip", "zstd")
_SUFFIXES = {
    **dict.fromkeys((".csv", ".tsv", ".tbl"), Format.CSV),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), Format.JSON),
    ".parquet": Format.PARQUET,
}
_DAMAGE = (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error, pa.ArrowException)


@contextmanager
def _open_zip(path: Path) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if "xl/workbook.xml" in names:
            raise OSError("it is an Excel workbook; save the sheet as CSV")
        if len(names) != 1:
            raise OSError(f"it is an archive of {len(names)} files; unpack it first")
        with archive.open(names[0]) as member:
            yield member


_OPENERS: dict[str, Callable[[Path], Any]] = {
    "none": lambda path: path.open("rb"),
    "gzip": gzip.open,
    "zstd": lambda path: pa.input_stream(path.open("rb"), compression="zstd"),
    "xz": lzma.open,
    "bz2": bz2.open,
    "zip": _open_zip,
}


@dataclass(frozen=True)
class Source:
    """A regular file, which can be read more than once. `name` is what the user calls it."""

    name: str
    path: Path
    scratch: Path
    compression: str = "none"
    encoding: str = "utf-8"
    format: Format = Format.CSV

    @contextmanager
    def open_bytes(self) -> Iterator[IO[bytes]]:
        try:
            with _OPENERS[self.compression](self.path) as stream:
                yield stream
        except _DAMAGE as error:
            cause = getattr(error, "strerror", None) or error
            raise InvalidError(f"cannot read {self.name}: {cause}") from None

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        with self.open_bytes() as stream:
            try:
                yield io.TextIOWrapper(stream, self.encoding, newline="")
            except UnicodeError:
                raise self._wrong_encoding() from None

    def _wrong_encoding(self) -> InvalidError:
        with self.open_bytes() as stream:
            lines = io.TextIOWrapper(stream, self.encoding, errors="replace")
            line = next((n for n, text in enumerate(lines, 1) if "\ufffd" in text), 1)
        return InvalidError(
            f"{self.name}, line {line}: the text is not {self.encoding.removesuffix('-sig')}; "
            "name the file's encoding, as in --encoding windows-1252"
        )

    def scratch_copy(self) -> Source:
        """The same name for a new file of plain UTF-8, which the caller writes."""
        return replace(self, path=self.scratch / uuid4().hex, compression="none", encoding="utf-8")

    def for_duckdb(self) -> Source:
        """This file, or a copy if DuckDB cannot read it as it is."""
        if self.format is Format.PARQUET:
            return self if self.compression == "none" else self._copy(self.open_bytes, "wb")
        # Only DuckDB's CSV reader skips a byte-order mark.
        encodings = ("utf-8", "utf-8-sig") if self.format is Format.CSV else ("utf-8",)
        if self.compression in _READ_BY_DUCKDB and self.encoding in encodings:
            return self
        return self._copy(self.open_text, "w", encoding="utf-8", newline="")

    def _copy(self, open_source: Callable[[], Any], mode: str, **options: Any) -> Source:
        copy = self.scratch_copy()
        with open_source() as stream, copy.path.open(mode, **options) as target:
            shutil.copyfileobj(stream, target)
        return copy

    @property
    def path_sql(self) -> str:
        return quote_text(glob.escape(str(self.path.absolute())))


def find_sources(names: Sequence[str | Path], scratch: Path, options: ReadOptions) -> list[Source]:
    """A source for each file, directory entry or match of a pattern. "-" is standard input."""
    sources = []
    for name in map(str, names):
        if name == "-":
            sources.append(_spooled("standard input", sys.stdin.buffer, scratch))
            continue
        for path in _expand(name):
            source = Source(str(path), path, scratch)
            if not path.is_file():
                with source.open_bytes() as pipe:
                    source = _spooled(str(path), pipe, scratch)
            sources.append(source)
    return [_identified(source, options) for source in sources]


def _expand(name: str) -> list[Path]:
    path = Path(name).expanduser()
    if path.is_dir():
        paths = [
            entry
            for entry in path.rglob("[!._]*")
            if entry.is_file() and _format_by_name(entry.name)
        ]
    elif path.exists():
        paths = [path]
    else:
        matches = glob.glob(str(path), recursive=True)  # noqa: PTH207 (Path.glob is only relative)
        paths = [match for match in map(Path, matches) if match.is_file()]
    if not paths:
        if path.is_dir():
            raise NotFoundError(f"the directory {name} has no CSV, JSON or Parquet file")
        raise NotFoundError(f"no such file: {name}")
    return sorted(paths)


def _spooled(name: str, stream: IO[bytes], scratch: Path) -> Source:
    source = Source(name, scratch / uuid4().hex, scratch)
    with source.path.open("wb") as spool:
        shutil.copyfileobj(stream, spool)
    return source


def _format_by_name(name: str) -> Format | None:
    last_two = reversed(Path(name.lower()).suffixes[-2:])
    return next((_SUFFIXES[suffix] for suffix in last_two if suffix in _SUFFIXES), None)


def _identified(source: Source, options: ReadOptions) -> Source:
    with source.open_bytes() as stream:
        head = stream.read(16)
    compression = next((kind for magic, kind in _MAGIC.items() if head.startswith(magic)), "none")
    source = replace(source, compression=compression)
    with source.open_bytes() as stream:
        head = stream.read(4096)
    if not head.removeprefix(codecs.BOM_UTF8).strip() and len(head) < 4096:
        raise InvalidError(f"{source.name} is empty")

    encoding = _encoding(head, options.encoding)
    format_ = options.format or _format_by_name(source.name)
    if head.startswith(b"PAR1") and not options.format:
        format_ = Format.PARQUET
    elif format_ is None:
        opening = "".join(head.decode(encoding, errors="ignore").split())
        format_ = Format.JSON if opening.startswith(('{"', "[{")) else Format.CSV
    return replace(source, encoding=encoding, format=format_)


def _encoding(head: bytes, stated: str | None) -> str:
    if head.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and not stated:
        return "utf-16"
    try:
        "".encode(stated or "utf-8")
        return codecs.lookup(stated or "utf-8").name
    except LookupError:
        raise InvalidError(f"there is no encoding {stated!r}") from None
