"""The clauses of INSERT, UPDATE, DELETE, TRUNCATE and MERGE. Expressions stay text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from wattdb_common.errors import InvalidError
from wattdb_common.quoting import quote_name
from wattdb_master.catalog.definitions import Table
from wattdb_master.writes.phrases import QUERY_WORDS, Phrase

DEFAULT = "DEFAULT"

Assignments = list[tuple[str, str]]
"""Names of columns, each with an expression or `DEFAULT`."""

_VERBS = ("insert or", "insert into", "update", "delete from", "truncate", "merge into")
_QUERY_STARTS = (*QUERY_WORDS - {"values"}, "values (", "with", "(")


@dataclass(frozen=True)
class ChangeStatement:
    ctes: str
    """The whole WITH clause."""
    table: Table
    alias: str
    """The quoted name by which the statement knows its table."""
    returning: str

    @property
    def covering_query(self) -> str:
        """For the allow lists: a query that parses, and has all that users wrote."""
        expressions, sources = self._parts()
        listed = ["1", *(f"({each})" for each in expressions if each), self.returning]
        select = f"SELECT {', '.join(listed)}"
        return f"{self.ctes} {select} FROM {sources}" if sources else f"{self.ctes} {select}"

    def _parts(self) -> tuple[list[str], str]:
        """Its expressions, and what could follow a FROM."""
        raise NotImplementedError


@dataclass(frozen=True)
class OnConflict:
    key: list[str] | None = None
    assignments: Assignments | None = None
    """None does nothing, unless it `replaces`."""
    condition: str = ""
    replaces: bool = False

    @property
    def expressions(self) -> list[str]:
        return [*(value for _, value in self.assignments or ()), self.condition]


@dataclass(frozen=True)
class Insert(ChangeStatement):
    columns: list[str] | None
    by_name: bool
    source: Phrase | None
    """None for DEFAULT VALUES."""
    on_conflict: OnConflict | None

    def _parts(self) -> tuple[list[str], str]:
        expressions = self.on_conflict.expressions if self.on_conflict else []
        return expressions, f"({self.source})" if self.source else ""


@dataclass(frozen=True)
class Update(ChangeStatement):
    assignments: Assignments
    others: str
    condition: str

    def _parts(self) -> tuple[list[str], str]:
        return [*(value for _, value in self.assignments), self.condition], self.others


@dataclass(frozen=True)
class Delete(ChangeStatement):
    others: str
    condition: str

    def _parts(self) -> tuple[list[str], str]:
        return [self.condition], self.others


@dataclass(frozen=True)
class MergeAction:
    when: str
    """`matched`, `not matched` or `not matched by source`."""
    condition: str
    verb: str
    """`update`, `insert`, `delete`, `do nothing` or `error`."""
    columns: list[str] | None = None
    values: list[str] | None = None
    """None takes the source's columns. For `error`, its message."""
    by_name: bool = False


@dataclass(frozen=True)
class Merge(ChangeStatement):
    source: str
    join: str
    """With its ON or USING."""
    actions: list[MergeAction]

    def _parts(self) -> tuple[list[str], str]:
        expressions = [
            text for each in self.actions for text in [each.condition, *(each.values or ())]
        ]
        return expressions, f"{self.source} JOIN (SELECT 1) {self.join}"


def read_change(statement: Phrase, find_table: Callable[[Sequence[str]], Table]) -> ChangeStatement:
    rest = statement.copy()
    ctes = _ctes(rest)
    verb = rest.expect(*_VERBS)
    resolution = rest.expect("replace into", "ignore into") if verb == "insert or" else ""
    if verb == "truncate":
        rest.accept("table")
    table = find_table(rest.path())
    ends_name = ("set", "using", "where", "returning")
    aliased = rest.accept("as") or (
        rest and not verb.startswith("insert") and not rest.starts_with(*ends_name)
    )
    alias = quote_name(rest.name() if aliased else table.name)
    body = rest.until("returning")
    common = ctes, table, alias, str(rest.clause("returning"))

    change: ChangeStatement
    if verb == "update":
        assignments = _assignments(body.clause("set", "from", "where"))
        others = str(body.clause("from", "where"))
        change = Update(*common, assignments, others, str(body.clause("where")))
    elif verb in ("delete from", "truncate"):
        change = Delete(*common, str(body.clause("using", "where")), str(body.clause("where")))
    elif verb == "merge into":
        change = Merge(*common, *_merge_source(body.clause("using", "when")), _actions(body))
    else:
        by_name = body.accept("by name", "by position") == "by name"
        columns = body.names() if _starts_with_names(body) else None
        source = None if body.accept("default values") else body.until(*_ON_CONFLICT)
        change = Insert(*common, columns, by_name, source, _on_conflict(body, resolution))
    body.expect_end()
    return change


def value_of(item: Phrase) -> str:
    return (
        DEFAULT if [word for word in item.words if word not in "()"] == ["default"] else str(item)
    )


def _ctes(rest: Phrase) -> str:
    if not rest.starts_with("with"):
        return ""
    # A CTE may be called `update`, but no CTE's name follows a bracket.
    pieces = [str(rest.until("("))]
    while rest.starts_with("("):
        pieces.append(f"({rest.bracketed()})")
        if not rest.starts_with(*_VERBS):
            pieces.append(str(rest.until("(")))
    return " ".join(pieces)


def _starts_with_names(body: Phrase) -> bool:
    return body.starts_with("(") and not body.copy().bracketed().starts_with(*_QUERY_STARTS)


_ON_CONFLICT = ("on conflict (", "on conflict do", "on conflict on")


def _on_conflict(rest: Phrase, resolution: str) -> OnConflict | None:
    if resolution:
        return OnConflict(replaces=resolution == "replace into")
    if not rest.accept("on conflict"):
        return None
    key = rest.names() if rest.starts_with("(") else None
    if rest.expect("do nothing", "do update set") == "do nothing":
        return OnConflict(key)
    return OnConflict(key, _assignments(rest.until("where")), str(rest.clause("where")))


def _assignments(clause: Phrase) -> Assignments:
    assignments: Assignments = []
    for item in clause.split():
        several = item.starts_with("(")
        names = item.names() if several else [item.name()]
        item.expect("=")
        values = _row_values(item, len(names)) if several else [value_of(item)]
        if len(values) != len(names):
            raise InvalidError(f"{len(values)} values cannot be assigned to {len(names)} columns")
        assignments += zip(names, values, strict=True)
    return assignments


def _row_values(row: Phrase, count: int) -> list[str]:
    rest = row.copy()
    is_call = rest.accept("row")
    inside = rest.unbracketed()
    if inside and not inside.starts_with(*QUERY_WORDS, "with"):
        items = inside.split()
        if is_call or len(items) > 1:
            return [value_of(item) for item in items]
    return [value_of(row)] * count


def _merge_source(clause: Phrase) -> tuple[str, str]:
    """The last ON or USING is the statement's own: earlier ones belong to joins in the source."""
    pieces = [str(clause.until("on", "using"))]
    while keyword := clause.accept("on", "using"):
        pieces.append(f"{keyword} {clause.until('on', 'using')}")
    return " ".join(pieces[:-1]), pieces[-1]


def _actions(rest: Phrase) -> list[MergeAction]:
    actions = []
    while clause := rest.clause("when", "when"):
        when = clause.expect("matched", "not matched by source", "not matched")
        clause.accept("by target")
        condition = str(clause.clause("and", "then"))
        clause.expect("then")
        verb = clause.expect("update", "insert", "delete", "do nothing", "error")
        columns: list[str] | None = None
        values, by_name = None, False
        if verb == "error":
            values = [str(clause.until())]
        elif clause.accept("default values"):
            columns, values = [], []
        elif not clause.accept("set *") and clause.accept("set"):
            assignments = _assignments(clause.until())
            columns, values = [name for name, _ in assignments], [new for _, new in assignments]
        else:
            by_name = clause.accept("by name", "by position") == "by name"
            clause.accept("*")
            columns = clause.names() if clause.starts_with("(") else None
            if clause.accept("values"):
                values = [value_of(item) for item in clause.bracketed().split()]
        clause.expect_end()
        actions.append(MergeAction(when, condition, verb, columns, values, by_name))
    return actions
