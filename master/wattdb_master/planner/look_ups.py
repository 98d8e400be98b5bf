"""Plan a look-up by putting its keys into the plan of an earlier one, without asking DuckDB.

A look-up reads one table, and its WHERE only compares columns with integers or texts, its keys:
`SELECT a, sum(b) FROM t WHERE c = 1 AND d < 'x' GROUP BY a`. A plan that still has each of those
comparisons is right for any keys. In other queries, the plan may depend on the values.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from wattdb_master.catalog.buckets import INTEGER_BITS
from wattdb_master.catalog.definitions import Column, Table
from wattdb_master.catalog.snapshot import Definitions
from wattdb_master.planner import syntax
from wattdb_master.planner.comparisons import OPERATORS
from wattdb_master.planner.constants import Constants
from wattdb_master.planner.plan import ClusterPlan
from wattdb_master.planner.syntax import Node

_DIGITS_MAX = 19
_PLACES = {"type", "alias", "query_location", "query_location_length"}
_WRAPPING = {"type", "select_list", "from_table", "aggregate_handling", "modifiers"}
_FILTERING = _WRAPPING | {"where_clause", "group_expressions", "group_sets"}
_NAMING = {"catalog_name", "schema_name", "table_name", "qualified_name"}


@dataclass(frozen=True)
class Key:
    column: Column
    casts: tuple[str, ...]
    """The type that it is cast to on the way, as a parameter is."""

    def takes(self, literal: str) -> bool:
        return all(_fits(literal, each) for each in (self.column.type, *self.casts))


Keys = Mapping[int, Key]
"""By position among the query's literals."""


@dataclass(frozen=True)
class LookUp:
    plan: ClusterPlan
    _places: Mapping[int, int]
    """For each key's position, that of its constant."""

    def constants(self, literals: Sequence[str]) -> Constants:
        constants = list(self.plan.constants.literals)
        for position, place in self._places.items():
            constants[place] = literals[position]
        return Constants(constants)


def keys_of(
    query: Node, starts: Sequence[int], definitions: Definitions, search_path: Sequence[str]
) -> Keys:
    """Empty if it is no look-up. `starts` says where each of the query's literals is."""
    if any(node.get("class") == "SUBQUERY" or syntax.ctes_of(node) for node in syntax.walk(query)):
        return {}
    while _parts(query) <= _WRAPPING and query["from_table"]["type"] == "SUBQUERY":
        query = query["from_table"]["subquery"]["node"]
    if not ({"where_clause"} <= _parts(query) <= _FILTERING):
        return {}
    source = query["from_table"]
    if source["type"] != "BASE_TABLE" or not _parts(source) <= _PLACES | _NAMING:
        return {}
    table = definitions.resolve(syntax.path_of(source), search_path)
    keys = {}
    for subject, value in _compared(query["where_clause"]):
        casts: tuple[str, ...] = ()
        if value.get("class") == "CAST" and not value.get("try_cast"):
            value, casts = value["child"], (value["type_expr"].get("type_name", ""),)
        name = subject.get("column_names", [""])[-1]
        column = table.column_named(name) if isinstance(table, Table) else None
        is_literal = value.get("literal", {}).get("kind") in ("INTEGER", "STRING")
        start = value.get("query_location", -1)
        if not (column and is_literal and start in starts) or column.collation:
            return {}
        keys[starts.index(start)] = Key(column, casts)
    return keys


def look_up_of(keys: Keys, literals: Sequence[str], plan: ClusterPlan) -> LookUp | None:
    """None unless each key plainly became one constant, which its column is compared with."""
    compared = [
        (scan.sources[comparison.column], place)
        for scan, comparisons in plan.template.scans.items()
        for comparison in comparisons
        for value in comparison.values
        if (place := Constants.place_of(value)) is not None
    ]
    constants = plan.constants.literals
    found = {(column, constants[place]): place for column, place in compared}
    wanted = {position: (key.column, literals[position]) for position, key in keys.items()}
    if not (len(compared) == len(found) == len(keys) and set(wanted.values()) == found.keys()):
        return None
    return LookUp(plan, {position: found[each] for position, each in wanted.items()})


def _compared(condition: Node) -> list[tuple[Node, Node]]:
    """The two sides of each term, which are empty where it is no comparison."""
    if condition["type"] == "CONJUNCTION_AND":
        return [sides for term in condition["children"] for sides in _compared(term)]
    if condition["type"] == "COMPARE_BETWEEN":
        return [(condition["input"], condition[bound]) for bound in ("lower", "upper")]
    return [(condition["left"], condition["right"]) if condition["type"] in OPERATORS else ({}, {})]


def _parts(node: Node) -> set[str]:
    return {name for name, part in node.items() if part and name != "cte_map"}


def _fits(literal: str, type_name: str) -> bool:
    if literal.startswith("'"):
        return type_name == "VARCHAR"
    is_whole = literal.isdecimal() and len(literal) <= _DIGITS_MAX and literal == str(int(literal))
    return is_whole and int(literal).bit_length() <= INTEGER_BITS.get(type_name, -1)
