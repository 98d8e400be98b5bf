"""Give a PIVOT that lists no values the ones that its source really has.

PIVOT t ON city USING sum(n)  ->  PIVOT t ON city IN ('Oslo', 'Rome') USING sum(n)
"""

from collections.abc import Callable, Iterator
from copy import deepcopy

from wattdb_common.engine.duck import Cursor
from wattdb_common.errors import LimitError, UnsupportedError
from wattdb_common.quoting import quote_text
from wattdb_master.planner import syntax
from wattdb_master.planner.syntax import Node
from wattdb_master.planner.tokens import Token, tokens_of

VALUES_MAX = 100_000

_MARK = "values of pivot "
_QUERY_STARTS = ("SELECT", "FROM", "PIVOT", "PIVOT_WIDER", "WITH")
_LIST_ENDS = ("USING", "GROUP", "ORDER", "LIMIT", "OFFSET", "UNION", "EXCEPT", "INTERSECT", ";")


def with_pivot_values(cursor: Cursor, sql: str, values_of: Callable[[str], list[str]]) -> str:
    """`values_of` runs a query for one column of text."""
    subqueries: dict[str, str] = {}
    for number, (start, end) in enumerate(sorted(_open_lists(tokens_of(sql)), reverse=True)):
        mark = quote_text(f"{_MARK}{number}")
        subqueries[mark] = sql[start:end][2:]
        sql = f"{sql[:start]} IN ({mark}){sql[end:]}"
    if not subqueries:
        raise UnsupportedError("WattDB cannot run this statement, which DuckDB makes several of")
    # One at a time and inner ones first, since a source may itself be a pivot.
    while subqueries:
        query = syntax.parse(cursor, sql[_query_start(tokens_of(sql)) :])
        mark, wanted, ctes = next(_marked(query, []))
        if subquery := subqueries.pop(mark):
            wanted = syntax.parse(cursor, f"SELECT #1::VARCHAR FROM {subquery}")
        for cte_map in reversed(ctes):
            wanted = syntax.select_all({"type": "SUBQUERY", "subquery": {"node": wanted}})
            wanted["cte_map"] = cte_map
        (listing,) = syntax.to_sql(cursor, [wanted])
        unique = "" if subquery else "DISTINCT"
        values = values_of(
            f"SELECT {unique} CAST(v AS VARCHAR) COLLATE C FROM ({listing}) t(v) WHERE v NOTNULL "
            f"{unique and 'ORDER BY 1 ASC'} LIMIT {VALUES_MAX + 1}"
        )
        if len(values) > VALUES_MAX:
            raise LimitError(f"a PIVOT may make at most {VALUES_MAX:,} columns")
        if not values:
            raise UnsupportedError("a PIVOT over no values needs a list of them: add IN (...)")
        sql = sql.replace(mark, ", ".join(map(quote_text, dict.fromkeys(values))))
    return sql


def _level(tokens: list[Token], start: int) -> Iterator[tuple[int, Token]]:
    """The tokens from `start` that no further bracket encloses, and the bracket that ends them."""
    depth = 0
    for at in range(start, len(tokens)):
        if depth == 0:
            yield at, tokens[at]
        depth += (tokens[at].text in "([{") - (tokens[at].text in ")]}")
        if depth < 0:
            return


def _open_lists(tokens: list[Token]) -> Iterator[tuple[int, int]]:
    """The span of each `IN (subquery)`, and an empty span where an IN is missing."""
    tokens = [*tokens, Token(tokens[-1].end, ";")]
    for first, pivot in enumerate(tokens):
        if pivot.word not in ("PIVOT", "PIVOT_WIDER"):
            continue
        listing, joins, listed_at = False, 0, None
        for at, token in _level(tokens, first + 1):
            if not listing:
                joins += token.word == "JOIN" and tokens[at - 1].word not in ("CROSS", "NATURAL")
                joins -= token.word in ("ON", "USING")
                listing = joins < 0 and token.word == "ON"
            elif token.word == "IN":
                listed_at = at
            elif token.word in (*_LIST_ENDS, ",", ")"):
                if listed_at is None:
                    yield tokens[at - 1].end, tokens[at - 1].end
                elif tokens[listed_at + 2].word in _QUERY_STARTS:
                    yield tokens[listed_at].start, tokens[at - 1].end
                if token.word != ",":
                    break
                listed_at = None
            if joins < 0 and not listing:
                break


def _query_start(tokens: list[Token]) -> int:
    """After whatever CREATE TABLE or INSERT has before its query."""
    for at, token in _level(tokens, 0):
        following = tokens[at + 1].word if at + 1 < len(tokens) else ""
        if token.word in _QUERY_STARTS and (token.word, following) != ("WITH", "("):
            return token.start
        if token.word == "(" and following in _QUERY_STARTS:
            return token.start
    return 0


def _marked(node: Node, ctes: list[Node]) -> Iterator[tuple[str, Node, list[Node]]]:
    """Each mark, a query for its column, and the CTEs in sight of it."""
    entries = node.get("cte_map", {}).get("map", [])
    for at, entry in enumerate(entries):
        yield from _marked(entry["value"], [*ctes, {"map": entries[:at]}])
    ctes = [*ctes, node["cte_map"]] if entries else ctes
    for child in syntax.children(node):
        if child is not node.get("cte_map"):
            yield from _marked(child, ctes)
    for column in node.get("pivots", ()):
        for inner in syntax.walk({"entries": column.get("entries", [])}):
            for text in inner.values():
                if isinstance(text, str) and text.startswith(_MARK):
                    wanted = syntax.select(column["pivot_expressions"], deepcopy(node["source"]))
                    yield quote_text(text), wanted, ctes
