"""DuckDB's syntax trees, as JSON."""

import json
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

from wattdb_common.engine.duck import Cursor
from wattdb_common.errors import UnsupportedError

Node = dict[str, Any]

# DuckDB parses 1,000 levels of SQL, but prints only 256 levels of JSON.
_PRINTED_DEPTH_MAX = 160


def parse(cursor: Cursor, sql: str) -> Node:
    """The query node of one SELECT."""
    ((text,),) = cursor.execute(
        "SELECT json_serialize_sql(?, skip_null := true, skip_default := true)", [sql]
    ).fetchall()
    parsed = json.loads(text)
    if parsed["error"]:
        raise UnsupportedError(parsed["error_message"])
    node: Node = parsed["statements"][0]["node"]
    return node


def to_sql(cursor: Cursor, queries: Sequence[Node]) -> list[str]:
    documents = [json.dumps({"statements": [{"node": query}]}) for query in queries]
    deep: dict[str, Node] = {}
    for at, query in enumerate(queries):
        if documents[at].count("{") > _PRINTED_DEPTH_MAX:
            documents[at] = json.dumps({"statements": [{"node": _shallow(query, 0, deep)}]})
    rows = cursor.execute("SELECT json_deserialize_sql(unnest(?::VARCHAR[]))", [documents])
    printed = [sql for (sql,) in rows.fetchall()]
    if deep:
        parts = to_sql(cursor, [select([node]) for node in deep.values()])
        for name, part in zip(deep, parts, strict=True):
            printed = [sql.replace(name, f"({part.removeprefix('SELECT ')})") for sql in printed]
    return printed


def _shallow(value: Any, depth: int, deep: dict[str, Node]) -> Any:
    """A copy in which a made-up column, noted in `deep`, stands for each call that is too deep."""
    if isinstance(value, list):
        return [_shallow(each, depth + 1, deep) for each in value]
    if not isinstance(value, dict):
        return value
    if depth > _PRINTED_DEPTH_MAX and value.get("class") in ("CASE", "CAST", "FUNCTION"):
        name = f"deep_{uuid.uuid4().hex}"
        deep[name] = {**value, "alias": ""}
        return {**column_reference(name), "alias": value.get("alias", "")}
    return {key: _shallow(each, depth + 1, deep) for key, each in value.items()}


def select(expressions: Sequence[Node], source: Node | None = None) -> Node:
    return {
        "type": "SELECT_NODE",
        "cte_map": {},
        "select_list": list(expressions),
        "from_table": source or {"type": "EMPTY"},
        "aggregate_handling": "STANDARD_HANDLING",
    }


def select_all(source: Node) -> Node:
    return select([{"class": "STAR", "type": "STAR"}], source)


def column_reference(name: str) -> Node:
    return {"class": "COLUMN_REF", "type": "COLUMN_REF", "column_names": [name]}


def table_reference(name: str) -> Node:
    return {"type": "BASE_TABLE", "table_name": name, "qualified_name": {"path": [name]}}


def path_of(table: Node) -> list[str]:
    return [part for part in table["qualified_name"]["path"] if part]


def arguments(function: Node) -> list[Node]:
    return [argument["expression"] for argument in function.get("arguments", ())]


def ctes_of(query: Node) -> list[tuple[str, Node]]:
    return [(entry["key"], entry["value"]) for entry in query.get("cte_map", {}).get("map", ())]


def children(node: Node) -> list[Node]:
    found = []
    pending = list(node.values())
    for value in pending:
        if type(value) is dict:
            found.append(value)
        elif type(value) is list:
            pending += value
    return found


def walk(node: Node) -> Iterator[Node]:
    """Parents first. What a node holds is looked at only after it has been yielded."""
    pending: list[Any] = [node]
    for value in pending:
        if type(value) is dict:
            yield value
            pending += value.values()
        elif type(value) is list:
            pending += value


def overwrite(node: Node, new: Node, keep: Sequence[str] = ()) -> None:
    """Replace a node where it stands."""
    replacement = {**new, **{key: node[key] for key in keep if node.get(key)}}
    node.clear()
    node.update(replacement)
