"""Split a script into statements, and refuse those of a kind that is not on the list."""

from dataclasses import dataclass, replace

import duckdb
from duckdb import StatementType as Kind

from wattdb_common.engine.duck import duck_errors
from wattdb_common.errors import ForbiddenError, InvalidError
from wattdb_master.cache import Cache
from wattdb_master.planner.forms import form_of
from wattdb_master.planner.mirror import Mirror
from wattdb_master.planner.tokens import tokens_of

WRITES = (
    Kind.ALTER,
    Kind.CREATE,
    Kind.DELETE,
    Kind.DROP,
    Kind.INSERT,
    Kind.MERGE_INTO,
    Kind.UPDATE,
)
_FORMS_MAX = 1000
_SHORT_CHARACTERS_MAX = 2000
_OTHERS = (Kind.SELECT, Kind.EXPLAIN, Kind.SET, Kind.TRANSACTION)
# Every commit is synced, and compaction and sampling run by themselves.
_NEEDLESS = ("ANALYZE", "CHECKPOINT", "FORCE", "VACUUM")
_PRAGMAS = {
    "SHOW_TABLES": "SHOW TABLES",
    "TABLE_INFO": "FROM pragma_table_info",
    "VERSION": "FROM pragma_version()",
}


@dataclass(frozen=True)
class Step:
    sql: str
    kind: Kind
    parameters: tuple[str, ...] = ()
    verb: str = ""
    """Its first word, where the kind does not say enough."""
    pivots: bool = False
    """It has a PIVOT whose values are yet to be found."""


class Splitter:
    """A short statement that differs from an earlier one only in literals is not parsed again."""

    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._by_form: Cache[Step] = Cache(_FORMS_MAX)

    def steps_of(self, script: str) -> list[Step]:
        form = form_of(script) if len(script) <= _SHORT_CHARACTERS_MAX else None
        if form and (like := self._by_form.get(form)):
            return [replace(like, sql=script)]
        with self._mirror.cursor() as cursor, duck_errors():
            statements = cursor.extract_statements(script)
        if not statements:
            raise InvalidError("the statement is empty")
        steps = list(map(_step, statements))
        # `?1` looks like a literal.
        if form and steps[0].sql == script and not steps[0].parameters:
            self._by_form.put(form, steps[0], 1)
        return steps


def _step(statement: duckdb.Statement) -> Step:
    sql, kind = statement.query, statement.type
    parameters = tuple(sorted(statement.named_parameters, key=_parameter_order))
    if kind == Kind.SELECT or kind in WRITES:
        return Step(sql, kind, parameters)
    tokens = [token for token in tokens_of(sql) if token.text != ";"]
    verb = tokens[0].word
    if kind == Kind.MULTI:
        pivots = any(token.word in ("PIVOT", "PIVOT_WIDER") for token in tokens)
        kind = next((each for each in (*WRITES, Kind.EXPLAIN) if each.name == verb), Kind.SELECT)
        return Step(sql, kind, parameters, verb, pivots)
    if verb == "PRAGMA" and tokens[1].word in _PRAGMAS:
        return Step(_PRAGMAS[tokens[1].word] + sql[tokens[1].end :], Kind.SELECT)
    if verb == "CALL":
        return Step(f"FROM {sql[tokens[0].end :]}", Kind.SELECT, parameters)
    if verb in _NEEDLESS:
        return Step(sql, Kind.VACUUM)
    if kind not in _OTHERS or verb == "PRAGMA":
        hint = ": `wattdb load` reads files, and `wattdb sql --output` writes them"
        raise ForbiddenError(f"{verb} is not allowed{hint if kind == Kind.COPY else ''}")
    return Step(sql, kind, parameters, verb)


def _parameter_order(name: str) -> tuple[int, str]:
    return int(name) if name.isdecimal() else 0, name
