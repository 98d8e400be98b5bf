"""Plan a look-up by putting its keys into the plan of an earlier one, without asking DuckDB.

A look-up is `SELECT a, b FROM t WHERE c = 1 AND d = 'x'`: plain columns of one table, and each
key equal to an integer or a text. In any other query, the plan may depend on the values.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from wattdb_master.catalog.buckets import INTEGER_BITS
from wattdb_master.catalog.definitions import Column, Table
from wattdb_master.catalog.snapshot import Definitions
from wattdb_master.planner import syntax
from wattdb_master.planner.constants import Constants
from wattdb_master.planner.plan import ClusterPlan
from wattdb_master.planner.syntax import Node

_DIGITS_MAX = 19
_PLACES = {"class", "type", "alias", "query_location", "query_location_length"}
_CLAUSES = {"type", "select_list", "from_table", "where_clause", "aggregate_handling"}


@dataclass(frozen=True)
class _Key:
    position: int
    """Among the query's literals."""
    types: tuple[str, ...]
    """Its column's, and any that it is cast to on the way."""


@dataclass(frozen=True)
class LookUp:
    plan: ClusterPlan
    _keys: list[_Key]
    """One for each of the plan's constants."""

    def constants(self, literals: Sequence[str]) -> Constants | None:
        """None if a key is not of its column's type."""
        keys = [literals[key.position] for key in self._keys]
        fitting = all(
            _fits(literal, type_name)
            for key, literal in zip(self._keys, keys, strict=True)
            for type_name in key.types
        )
        return Constants(keys) if fitting else None


def look_up_of(
    query: Node,
    literals: Sequence[str],
    plan: ClusterPlan,
    definitions: Definitions,
    search_path: Sequence[str],
) -> LookUp | None:
    table = _sole_table(query, definitions, search_path)
    if table is None:
        return None
    where = query["where_clause"]
    terms = where["children"] if where["type"] == "CONJUNCTION_AND" else [where]
    compared = [each for term in terms if (each := _compared(term, table))]
    columns = {column for column, _ in compared}
    # Keys that differ from each other show which constant each one became.
    constants = plan.constants.literals
    if not (
        len(terms) == len(columns) == len(literals) == len(set(literals))
        and sorted(literals) == sorted(constants)
    ):
        return None
    keys = [_Key(at, (column.type, *casts)) for at, (column, casts) in enumerate(compared)]
    look_up = LookUp(plan, [keys[literals.index(constant)] for constant in constants])
    return look_up if look_up.constants(literals) else None


def _sole_table(query: Node, definitions: Definitions, search_path: Sequence[str]) -> Table | None:
    """That of a query which only picks columns and rows of it."""
    if (
        _parts(query) - {"cte_map"} != _CLAUSES
        or syntax.ctes_of(query)
        or query["aggregate_handling"] != "STANDARD_HANDLING"
        or not all(_parts(each) <= _PLACES | {"column_names"} for each in query["select_list"])
        or any(each["class"] not in ("STAR", "COLUMN_REF") for each in query["select_list"])
    ):
        return None
    source = query["from_table"]
    naming = {"catalog_name", "schema_name", "table_name", "qualified_name"}
    if source["type"] != "BASE_TABLE" or not _parts(source) <= _PLACES | naming:
        return None
    found = definitions.resolve(syntax.path_of(source), search_path)
    return found if isinstance(found, Table) else None


def _compared(term: Node, table: Table) -> tuple[Column, list[str]] | None:
    """The column of `column = literal`, and the literal's cast, which a parameter has."""
    if term["type"] != "COMPARE_EQUAL" or term["left"]["class"] != "COLUMN_REF":
        return None
    value, casts = term["right"], []
    if value["class"] == "CAST" and not value.get("try_cast"):
        value, casts = value["child"], [value["type_expr"].get("type_name", "")]
    column = table.column_named(term["left"]["column_names"][-1])
    is_literal = value.get("literal", {}).get("kind") in ("INTEGER", "STRING")
    is_plain = is_literal and len(term["left"]["column_names"]) == 1
    return (column, casts) if is_plain and column and not column.collation else None


def _parts(node: Node) -> set[str]:
    return {name for name, part in node.items() if part}


def _fits(literal: str, type_name: str) -> bool:
    if literal.startswith("'"):
        return type_name == "VARCHAR"
    is_whole = literal.isdecimal() and len(literal) <= _DIGITS_MAX and literal == str(int(literal))
    return is_whole and int(literal).bit_length() <= INTEGER_BITS.get(type_name, -1)
