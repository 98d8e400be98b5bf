"""What a query reads, and the check that it may: SQL reaches tables, and nothing else."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from wattdb_common.engine.duck import Cursor
from wattdb_common.errors import ForbiddenError, InvalidError, UnsupportedError
from wattdb_master.catalog.definitions import Name, Table, View, fold
from wattdb_master.catalog.snapshot import Definitions
from wattdb_master.planner import syntax
from wattdb_master.planner.functions import (
    CATALOG_TABLE_FUNCTIONS,
    FORBIDDEN_FUNCTIONS,
    PURE_TABLE_FUNCTIONS,
)
from wattdb_master.planner.syntax import Node

_QUERY_NODES = ("SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE")


@dataclass
class References:
    tables: list[tuple[Node, Table]] = field(default_factory=list)
    system: list[Node] = field(default_factory=list)
    """What only the master can answer, and names that do not exist, which binding reports."""
    words: set[str] = field(default_factory=set)
    """The functions called, and bare names, since `current_date` parses as a column."""
    names: set[str] = field(default_factory=set)
    """Of every table, view and CTE, as they were written."""
    generates: bool = False
    """It reads a table function such as `range`."""
    reads_view: bool = False
    samples: bool = False
    exports_state: bool = False


def free_nodes(node: Node, ctes: frozenset[str] = frozenset()) -> Iterator[Node]:
    """Every node but the references to CTEs declared inside. A node may be replaced on the way."""
    pending = [(node, ctes)]
    while pending:
        node, ctes = pending.pop()
        kind = node.get("type")
        if kind == "BASE_TABLE":
            path = syntax.path_of(node)
            if fold(path[-1]) in ctes and path[:-1] in ([], ["recurring"]):
                continue
        if kind == "RECURSIVE_CTE_NODE":
            pending.append((node["left"], ctes))
            ctes |= {fold(node["cte_name"])}
        inner = [] if kind in ("SHOW_REF", "COLUMN_REF") else syntax.children(node)
        if "cte_map" in node:
            for name, cte in syntax.ctes_of(node):
                pending.append((cte, ctes))
                ctes |= {fold(name)}
            done = (node["cte_map"], node["left"] if kind == "RECURSIVE_CTE_NODE" else None)
            inner = [child for child in inner if child is not done[0] and child is not done[1]]
        pending += [(child, ctes) for child in inner]
        if kind:
            yield node


def find_references(
    cursor: Cursor, query: Node, definitions: Definitions, search_path: Sequence[str]
) -> References:
    """Views are replaced in `query` by what they select."""
    found = References()

    def visit(query: Node, search_path: Sequence[str], within: tuple[Name, ...]) -> None:
        for node in free_nodes(query):
            _note_calls(node, found)
            found.names.update(name for name, _ in syntax.ctes_of(node))
            if node.get("type") == "SHOW_REF":
                if node["show_type"] == "SUMMARY":
                    visit(node["query"], search_path, within)
                else:
                    found.system.append(node)
                    for described in syntax.walk(node):
                        _note_calls(described, References())
            elif node.get("type") == "BASE_TABLE":
                found.names.update(syntax.path_of(node))
                relation = definitions.resolve(syntax.path_of(node), search_path)
                if isinstance(relation, Table):
                    found.tables.append((node, relation))
                elif isinstance(relation, View):
                    if relation.key in within:
                        raise InvalidError(f"the view {relation.label} reads itself")
                    body = syntax.parse(cursor, relation.query)
                    visit(body, [relation.schema, *search_path], (*within, relation.key))
                    _inline(node, relation, body)
                    found.reads_view = True
                else:
                    found.system.append(node)

    visit(query, search_path, ())
    return found


def _note_calls(node: Node, found: References) -> None:
    kind = node.get("type")
    if isinstance(kind, str) and kind.endswith("_NODE") and kind not in _QUERY_NODES:
        raise UnsupportedError("a WITH clause may only hold a SELECT")
    if node.get("type") == "TABLE_FUNCTION":
        name = fold(node["function"].get("function_name", ""))
        if name in CATALOG_TABLE_FUNCTIONS:
            found.system.append(node)
        elif name in PURE_TABLE_FUNCTIONS:
            found.generates = True
        else:
            raise ForbiddenError(
                f"the table function {name} is not allowed: SQL reads only tables, "
                "and `wattdb load` reads files"
            )
    elif name := fold(node.get("function_name", "")):
        if name in FORBIDDEN_FUNCTIONS:
            raise ForbiddenError(f"the function {name} is not allowed")
        found.words.add(name)
        found.exports_state |= bool(node.get("export_state"))
    elif node.get("class") == "COLUMN_REF":
        found.words.add(fold(node["column_names"][-1]))
    found.samples |= bool(node.get("sample"))


def _inline(node: Node, view: View, body: Node) -> None:
    names = node.get("column_name_alias", [])
    subquery = {
        "type": "SUBQUERY",
        "alias": node["table_name"],
        "subquery": {"node": body},
    }
    syntax.overwrite(node, subquery, keep=["alias", "sample"])
    node["column_name_alias"] = [*names, *view.columns[len(names) :]]
