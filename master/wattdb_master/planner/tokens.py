"""A statement's tokens, for the few forms that DuckDB will not give as a syntax tree."""

from itertools import pairwise
from typing import NamedTuple

import duckdb


class Token(NamedTuple):
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def word(self) -> str:
        return self.text.upper()


def tokens_of(sql: str) -> list[Token]:
    """Without comments."""
    # DuckDB counts bytes.
    encoded, start, tokens = sql.encode(), 0, []
    bounds = [(0, duckdb.token_type.comment), *duckdb.tokenize(sql), (len(encoded), None)]
    for (first, kind), (end, _) in pairwise(bounds):
        spaced = encoded[first:end].decode()
        if kind != duckdb.token_type.comment and (text := spaced.rstrip()):
            tokens.append(Token(start, text))
        start += len(spaced)
    return tokens
