"""The values that a client binds to a statement's parameters."""

from typing import Any

import pyarrow as pa
from duckdb import _seam

from wattdb_common.engine.duck import Cursor, duck_errors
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


def substitute(cursor: Cursor, sql: str, batch: pa.RecordBatch, row: int) -> str:
    return with_literals(sql, values_of(batch, row))


def with_literals(sql: str, values: Values) -> str:
    """The statement with each parameter replaced by its value."""
    parts, done, count, used = [], 0, 0, set()
    tokens = tokens_of(sql)
    for previous, token, following in zip(tokens, tokens[1:], [*tokens[2:], None], strict=False):
        if token.text not in ("?", "$"):
            continue
        named = following and following.start == token.end
        if named and following and (token.text == "$" or following.text.isdecimal()):
            name, end = fold(following.text), following.end
        else:
            name, end = str(count + 1), token.end
        count = max(count, int(name)) if name.isdecimal() else count
        if name not in values:
            raise InvalidError(f"no value was given for the parameter ${name}")
        used.add(name)
        literal = _literal(values[name])
        literal = f"({literal})" if previous.word == "INTERVAL" else f" {literal} "
        parts += [sql[done : token.start], literal]
        done = end
    if unused := values.keys() - used:
        raise InvalidError(f"the statement has no parameter ${min(unused)}")
    return "".join([*parts, sql[done:]])


def _literal(value: object) -> str:
    if isinstance(value, str) and "\0" not in value:
        # Like a parameter, and unlike a cast, a bare string takes the type that its place wants.
        return quote_text(value)
    with duck_errors():
        return str(_seam.value_literal(value))
