"""Collations do not survive storage or an exchange, so a distributed plan must not need them.

The export spells out most of their effects: `a = b` becomes `lower(a) = lower(b)`.
"""

from wattdb_master.catalog.definitions import fold
from wattdb_master.planner import syntax
from wattdb_master.planner.functions import Functions
from wattdb_master.planner.syntax import Node


def strip_collations(query: Node) -> bool:
    """Returns whether there was any but the plain one."""
    found = False
    for node in syntax.walk(query):
        while node.get("class") == "COLLATE":
            found |= fold(node["collation"]) not in ("c", "binary", "posix")
            syntax.overwrite(node, node["child"], keep=["alias"])
    return found


def sensitive_function(query: Node, functions: Functions) -> str | None:
    """A function in the query that may look at its arguments' collation itself."""
    names = {node.get("function_name") for node in syntax.walk(query)}
    return min(filter(None, names - functions.blind_to_collation), default=None)
