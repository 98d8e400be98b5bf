"""Undo the widening of a decimal sum's terms, which a node would widen once more.

The export casts the terms to the type of their sum. Read again, that sum is a digit wider, and each
row pays for a checked cast back.

CAST(x + CAST(1 AS DECIMAL(16, 2)) AS DECIMAL(16, 2))  ->  ... CAST(1 AS DECIMAL(15, 2)) ...
"""

from wattdb_master.planner import syntax
from wattdb_master.planner.syntax import Node

# A sum is a digit wider than its terms, unless they have this width already.
_WIDTH_CAP = 18


def narrow_decimals(query: Node) -> None:
    for node in syntax.walk(query):
        width = _width(node)
        if not (width and int(width["text"]) < _WIDTH_CAP):
            continue
        terms = syntax.arguments(node["child"])
        if node["child"].get("function_name") in ("+", "-") and len(terms) == 2:
            for widened in map(_width, terms):
                if widened and widened == width:
                    widened["text"] = str(int(width["text"]) - 1)


def _width(node: Node) -> Node | None:
    """The literal that gives it, if the node is a cast to a decimal."""
    if node.get("class") != "CAST" or node["type_expr"].get("type_name") != "DECIMAL":
        return None
    literal: Node = node["type_expr"]["children"][0]["literal"]
    return literal
