"""Expressions of DuckDB's exported plan, with each column given a name that is unique."""

import re
from collections.abc import Callable, Mapping
from itertools import count

from wattdb_common.engine.duck import Cursor
from wattdb_master.planner import syntax
from wattdb_master.planner.functions import Functions
from wattdb_master.planner.syntax import Node
from wattdb_master.planner.tree import Expression

Scope = Mapping[tuple[str, ...], str]
"""Our name for each column reference that is valid at some place."""

_UNFIT_FOR_NAME = re.compile(r"[^A-Za-z0-9_]")


class UnreadableError(Exception):
    """The query at hand has a form that the tree lacks. The message says which."""


class OuterReferenceError(Exception):
    """A subquery reads a column from outside, so it cannot stand alone."""


class ExpressionReader:
    """The SQL of what it returns is filled in by `finish`, since DuckDB prints all in one call."""

    def __init__(self, functions: Functions) -> None:
        self.functions = functions
        self._numbers = count(1)
        self._unprinted: list[tuple[Expression, Node, str]] = []

    def new_column(self, hint: str) -> str:
        stem = _UNFIT_FOR_NAME.sub("_", hint.strip('"').split("#")[0][:30])
        return f'"{stem}#{next(self._numbers)}"'

    def rename(
        self, node: Node, scope: Scope, lift: Callable[[Node], str | None] | None = None
    ) -> Node:
        """A copy with our column names. `lift` may replace any part with a column."""

        def copy(value: object, in_lambda: bool) -> object:
            if isinstance(value, list):
                return [copy(item, in_lambda) for item in value]
            if not isinstance(value, dict):
                return value
            kind = value.get("class")
            if kind == "COLUMN_REF":
                if column := scope.get(tuple(value["column_names"])):
                    return syntax.column_reference(column[1:-1])
                if not in_lambda:
                    raise OuterReferenceError
            elif kind in ("SUBQUERY", "STAR", "POSITIONAL_REFERENCE"):
                raise UnreadableError("a subquery in an expression")
            elif kind == "TYPE":
                return value
            elif lift and kind and (column := lift(value)):
                return syntax.column_reference(column[1:-1])
            in_lambda |= kind == "LAMBDA"
            return {key: copy(item, in_lambda) for key, item in value.items()}

        renamed = copy(node, False)
        assert isinstance(renamed, dict)
        # Only the outermost alias goes: inner ones name the fields of structs.
        renamed.pop("alias", None)
        return renamed

    def expression(self, renamed: Node) -> Expression:
        columns, volatile = set(), False
        for node in syntax.walk(renamed):
            if node.get("class") == "COLUMN_REF" and "#" in node["column_names"][0]:
                columns.add(f'"{node["column_names"][0]}"')
            volatile |= node.get("function_name") in self.functions.volatile
        expression = Expression("", frozenset(columns), volatile, renamed)
        if renamed["class"] == "COLUMN_REF":
            (expression.sql,) = columns
        else:
            self._unprinted.append((expression, syntax.select([renamed]), "SELECT "))
        return expression

    def read(self, node: Node, scope: Scope) -> Expression:
        return self.expression(self.rename(node, scope))

    def query(self, query: Node) -> Expression:
        volatile = any(
            node.get("function_name") in self.functions.volatile or node.get("sample")
            for node in syntax.walk(query)
        )
        expression = Expression("", volatile=volatile)
        self._unprinted.append((expression, query, ""))
        return expression

    def finish(self, cursor: Cursor) -> None:
        printed = syntax.to_sql(cursor, [query for _, query, _ in self._unprinted])
        for (expression, _, prefix), sql in zip(self._unprinted, printed, strict=True):
            expression.sql = sql.removeprefix(prefix)
