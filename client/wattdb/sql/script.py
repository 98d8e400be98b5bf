"""Cutting text into statements, with DuckDB's own tokenizer."""

import re
from dataclasses import dataclass

import duckdb

_WORD = re.compile(r"\w*")


@dataclass(frozen=True)
class Statement:
    sql: str
    line: int
    terminated: bool

    @property
    def verb(self) -> str:
        return _WORD.findall(self.sql[:20])[0].upper()  # type: ignore[no-any-return]

    def leaves_transaction_open(self, was_open: bool) -> bool:
        if self.verb in ("BEGIN", "START"):
            return True
        return was_open and self.verb not in ("COMMIT", "END", "ROLLBACK", "ABORT")


def split_statements(text: str) -> list[Statement]:
    data = text.encode()
    statements = []
    start: int | None = None
    line, counted = 1, 0

    def add(start: int, end: int) -> None:
        nonlocal line, counted
        line += data.count(b"\n", counted, start)
        counted = start
        statements.append(Statement(data[start:end].decode().rstrip(), line, end < len(data)))

    for offset, kind in duckdb.tokenize(text):
        if data[offset : offset + 1] == b";":
            if start is not None:
                add(start, offset)
            start = None
        elif start is None and kind != duckdb.token_type.comment:
            start = offset
    if start is not None:
        add(start, len(data))
    return statements
