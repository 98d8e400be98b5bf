"""The values that a client binds to a statement's parameters."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
from duckdb import _seam

from wattdb_common.engine.duck import duck_errors
from wattdb_common.errors import InvalidError
from wattdb_common.quoting import quote_text
from wattdb_master.catalog.definitions import fold
from wattdb_master.planner.tokens import tokens_of

Values = dict[str, Any]
"""By name. A parameter that has none is named by its position, from 1."""


def names_of(batch: pa.RecordBatch) -> list[str]:
    names = [fold(name.lstrip("$")) for name in batch.schema.names]
    if all(name.isidentifier() for name in names):
        return names
    return [str(position + 1) for position in range(len(names))]


def values_of(batch: pa.RecordBatch | None, row: int = 0) -> Values:
    if batch is None or not batch.num_rows:
        return {}
    names = names_of(batch)
    try:
        return {name: column[row].as_py() for name, column in zip(names, batch, strict=True)}
    except (ValueError, OverflowError) as error:
        raise InvalidError(f"a parameter cannot be read: {error}") from None


class Placeholders:
    """Finds the parameters of one statement. Give it the parts in order, as a `?` goes by place."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self._highest = 0

    def replace(self, sql: str, replacement: Callable[[str], str]) -> str:
        """`replacement` gives the SQL for a parameter's name."""
        parts, done, tokens = [], 0, tokens_of(sql)
        for at, token in enumerate(tokens):
            if token.text not in ("?", "$"):
                continue
            name, end = str(self._highest + 1), token.end
            for label in tokens[at + 1 : at + 2]:
                if label.start == token.end and (token.text == "$" or label.text.isdecimal()):
                    name, end = fold(label.text), label.end
            if name.isdecimal():
                self._highest = max(self._highest, int(name))
            self.names.add(name)
            value = replacement(name)
            in_interval = at > 0 and tokens[at - 1].word == "INTERVAL"
            parts += [sql[done : token.start], f"({value})" if in_interval else f" {value} "]
            done = end
        return "".join([*parts, sql[done:]])


def with_literals(sql: str, values: Values) -> str:
    """The statement with each parameter replaced by its value."""

    def literal(name: str) -> str:
        if name not in values:
            raise InvalidError(f"no value was given for the parameter ${name}")
        return _literal(values[name])

    placeholders = Placeholders()
    filled = placeholders.replace(sql, literal)
    if unused := values.keys() - placeholders.names:
        raise InvalidError(f"the statement has no parameter ${min(unused)}")
    return filled


def _literal(value: object) -> str:
    if isinstance(value, str) and "\0" not in value:
        # Like a parameter, and unlike a cast, a bare string takes the type that its place wants.
        return quote_text(value)
    with duck_errors():
        return str(_seam.value_literal(value))
