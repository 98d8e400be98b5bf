"""Replace the calls that ask about the session with their values, since a node has no session.

WHERE s = current_schema()  ->  WHERE s = 'sales'
"""

from collections.abc import Iterable

from wattdb_common.engine.duck import Cursor
from wattdb_common.errors import UnsupportedError
from wattdb_master.catalog.definitions import Table, fold
from wattdb_master.planner import syntax
from wattdb_master.planner.parameters import with_literals
from wattdb_master.planner.syntax import Node

OWN_TEXT = "current_query"
_BARE = {"current_catalog", "current_schema"}
_CALLS = {
    *_BARE,
    *(OWN_TEXT, "current_database", "current_schemas", "current_setting", "in_search_path"),
}


def fold_session(cursor: Cursor, query: Node, tables: Iterable[Table], text: str) -> None:
    """`text` is the query as it was sent."""
    nodes = list(syntax.walk(query))
    columns = {column.name for table in tables for column in table.columns}
    for node in nodes:
        columns.update([node.get("alias", ""), *node.get("column_name_alias", ())])
    # Without brackets it is a call only if no column has its name.
    bare = _BARE - set(map(fold, columns))
    for node in reversed(nodes):
        name = fold(node.get("function_name", ""))
        if name in _CALLS:
            if any(inner.get("class") == "COLUMN_REF" for inner in syntax.walk(node)):
                raise UnsupportedError(f"in this query, {name} takes only constants")
        elif fold(".".join(node.get("column_names", ()))) not in bare:
            continue
        (sql,) = syntax.to_sql(cursor, [syntax.select([node])])
        ((value,),) = cursor.execute(sql).fetchall()
        value = text if name == OWN_TEXT else value
        alias = cursor.description[0][0]
        (literal,) = syntax.parse(cursor, with_literals("SELECT ?", {"1": value}))["select_list"]
        syntax.overwrite(node, {**literal, "alias": alias})
