"""Recognise a filter that compares a column with constants."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from wattdb_common.quoting import quote_text
from wattdb_master.catalog.buckets import is_integer
from wattdb_master.planner.syntax import Node

OPERATORS = {
    "COMPARE_EQUAL": "=",
    "COMPARE_NOT_DISTINCT_FROM": "=",
    "COMPARE_LESSTHAN": "<",
    "COMPARE_LESSTHANOREQUALTO": "<",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_GREATERTHANOREQUALTO": ">",
}
_FLIPPED = {"=": "=", "<": ">", ">": "<"}
_DECIMAL = re.compile(r"DECIMAL\(\d+,\d+\)")


@dataclass(frozen=True)
class Comparison:
    column: str
    operator: str
    """`=` for any of the values. `<` and `>` include equality, which errs on the safe side."""
    values: tuple[str, ...]
    """As text, in the column's type or, for an integer, in another integer type."""
    widened: bool = False
    """The column is cast to an integer type first."""


def comparisons(node: Node) -> list[Comparison]:
    """Things that are all true of a row that passes the filter."""
    kind = node["type"]
    if kind == "COMPARE_BETWEEN":
        bounds = ((">", node["lower"]), ("<", node["upper"]))
        return [c for sign, bound in bounds for c in _compare(node["input"], sign, [bound])]
    if kind == "COMPARE_IN":
        return _compare(node["children"][0], "=", node["children"][1:])
    if kind == "CONJUNCTION_OR":
        terms = [comparisons(child) for child in node["children"]]
        shapes = {(c.column, c.operator, c.widened) for term in terms for c in term}
        if all(len(term) == 1 for term in terms) and len(shapes) == 1:
            column, operator, widened = shapes.pop()
            values = tuple(value for (term,) in terms for value in term.values)
            return [Comparison(column, "=", values, widened)] if operator == "=" else []
    if sign := OPERATORS.get(kind):
        return _compare(node["left"], sign, [node["right"]]) or _compare(
            node["right"], _FLIPPED[sign], [node["left"]]
        )
    return []


def without_integer_cast(node: Node) -> Node:
    if node.get("class") == "CAST" and not node.get("try_cast"):
        target = node["type_expr"].get("type_name", "")
        if is_integer(target) and node["child"]["class"] == "COLUMN_REF":
            return dict(node["child"])
    return node


def _compare(subject: Node, operator: str, constants: list[Node]) -> list[Comparison]:
    column = without_integer_cast(subject)
    values = [text for text in map(_constant, constants) if text is not None]
    if column["class"] != "COLUMN_REF" or len(values) < len(constants):
        return []
    name = f'"{column["column_names"][0]}"'
    return [Comparison(name, operator, tuple(values), widened=column is not subject)]


def _constant(node: Node) -> str | None:
    if node["class"] != "CAST":
        return None
    literal = node["child"].get("literal", {})
    known = literal.get("kind") in ("INTEGER", "NUMERIC", "STRING")
    return str(literal.get("text", "")) if known else None


def typed_sql(value: str, type_name: str) -> str:
    return f"CAST({quote_text(value)} AS {'HUGEINT' if is_integer(type_name) else type_name})"


def ranker(type_name: str) -> Callable[[str], Decimal | None] | None:
    """A function from a value's text to a number in the same order, if the type has one."""
    if is_integer(type_name) or _DECIMAL.fullmatch(type_name):
        return Decimal
    return _instant if type_name in ("DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE") else None


def _instant(text: str) -> Decimal | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        # Infinity, and years before 1 or after 9999.
        return None
    since = moment.replace(tzinfo=None) - datetime.min - (moment.utcoffset() or timedelta())
    return Decimal(since // timedelta(microseconds=1))
