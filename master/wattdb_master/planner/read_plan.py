"""Read DuckDB's exported plan into the relational tree.

    SELECT r0.column1 AS c0, sum(r0.column2) AS c1 FROM t AS r0(...) GROUP BY r0.column1
    ->  Project(Aggregate(Scan(t)))

Only forms that are known are read. Any other query becomes an `Opaque` over what it reads.
"""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from wattdb_common.quoting import quote_name
from wattdb_master.catalog.definitions import Column, Table, fold
from wattdb_master.catalog.reading import ROW_ID_COLUMN
from wattdb_master.catalog.snapshot import Definitions
from wattdb_master.planner import syntax, tree
from wattdb_master.planner.read_expressions import (
    ExpressionReader,
    OuterReferenceError,
    Scope,
    UnreadableError,
)
from wattdb_master.planner.read_select import conjuncts, read_select
from wattdb_master.planner.references import References, free_nodes
from wattdb_master.planner.syntax import Node
from wattdb_master.planner.tree import Condition, Expression, Operator

Ctes = Mapping[str, Operator]

_MARKER = ("__mark_join_marker",)
_TURNED_AROUND = {"RIGHT": "LEFT", "RIGHT_SEMI": "SEMI", "RIGHT_ANTI": "ANTI"}
_EQUALITIES = ("COMPARE_EQUAL", "COMPARE_NOT_DISTINCT_FROM")


class PlanReader:
    def __init__(self, expressions: ExpressionReader, definitions: Definitions) -> None:
        self._expressions = expressions
        self._definitions = definitions
        self._scans = 0

    def exported(self, query: Node, width: int) -> Operator:
        """The tree of a plan with `width` columns."""
        try:
            return self._query(query, {}, width)
        except OuterReferenceError:
            return self._opaque(query, {}, width, "a lateral reference")

    def as_written(self, query: Node, references: References, width: int, reason: str) -> Operator:
        """The user's own query, over whole tables."""
        inputs, views = [], {}
        for node, table in references.tables:
            scan = self._scan(table)
            sources = list(scan.sources.items())
            if "rowid" not in references.words or "rowid" in map(fold, _names(table)):
                sources.pop()
            view = self._expressions.new_column(table.name)
            views[view] = ", ".join(
                f"{column.collated(name)} AS {quote_name(_visible_name(column))}"
                for name, column in sources
            )
            inputs.append(self._only(scan, [name for name, _ in sources]))
            renamed = {**syntax.table_reference(view[1:-1]), "alias": node["table_name"]}
            syntax.overwrite(node, renamed, keep=["alias", "column_name_alias", "sample"])
        qualifiers = {fold(table.schema) for _, table in references.tables}
        names = {fold(table.name) for _, table in references.tables}
        for node in syntax.walk(query):
            path = [fold(part) for part in node.get("column_names", ())]
            for at in (1, 2):
                if len(path) > at + 1 and path[at - 1] in qualifiers and path[at] in names:
                    node["column_names"] = node["column_names"][at:]
        return self._wrap(query, width, reason, inputs, views)

    def _query(self, query: Node, ctes: Ctes, width: int) -> Operator:
        try:
            inner = dict(ctes)
            for name, cte in syntax.ctes_of(query):
                inner[fold(name)] = self._cte(name, cte, inner)
            if query["type"] == "SET_OPERATION_NODE":
                return self._set_operation(query, inner, width)
            if query["type"] != "SELECT_NODE":
                raise UnreadableError(tree.RECURSIVE)
            if query["from_table"]["type"] in ("EMPTY", "EXPRESSION_LIST"):
                raise UnreadableError("constants")
            source, scope = self._from(query["from_table"], inner)
            return read_select(self._expressions, query, source, scope)
        except UnreadableError as error:
            return self._opaque(query, ctes, width, str(error))

    def _cte(self, name: str, cte: Node, ctes: Ctes) -> Operator:
        width, body = len(cte["aliases"]), cte["query_node"]
        if body["type"] == "RECURSIVE_CTE_NODE":
            alone = syntax.select_all(syntax.table_reference(name))
            alone["cte_map"] = {"map": [{"key": name, "value": cte}]}
            read = self._opaque(alone, ctes, width, tree.RECURSIVE)
        else:
            read = self._query(body, ctes, width)
        return tree.Shared(inputs=(read,), columns=read.columns)

    def _set_operation(self, query: Node, ctes: Ctes, width: int) -> Operator:
        kind = query["setop_type"] + (" ALL" if query.get("setop_all", True) else "")
        if query.get("modifiers") or "BY_NAME" in kind:
            raise UnreadableError("a set operation with options")
        sides = query.get("children") or [query["left"], query["right"]]
        inputs = [self._query(side, ctes, width) for side in sides]
        return tree.SetOperation(
            inputs=tuple(self._only(each, each.columns) for each in inputs),
            columns=tuple(map(self._expressions.new_column, inputs[0].columns)),
            kind=kind,
        )

    def _from(self, source: Node, ctes: Ctes) -> tuple[Operator, Scope]:
        if source["type"] == "JOIN":
            return self._join(source, ctes)
        names = source.get("column_name_alias")
        if source.get("sample") or not names:
            raise UnreadableError("a sample")
        if source["type"] == "BASE_TABLE":
            read = self._table(source, ctes)
            names = [*names, "rowid"][: len(read.columns)]
        elif source["type"] == "SUBQUERY":
            read = self._query(source["subquery"]["node"], ctes, len(names))
        elif any(node.get("class") == "COLUMN_REF" for node in syntax.walk(source)):
            raise UnreadableError("a lateral table function")
        else:
            read = self._opaque(syntax.select_all(source), ctes, len(names), "constants")
        scope = zip(names, read.columns, strict=True)
        return read, {(source["alias"], name): column for name, column in scope}

    def _table(self, source: Node, ctes: Ctes) -> Operator:
        path = syntax.path_of(source)
        if len(path) == 1:
            shared = ctes[fold(path[0])]
            computed = {self._expressions.new_column(c): Expression.of(c) for c in shared.columns}
            return tree.Project(inputs=(shared,), columns=tuple(computed), computed=computed)
        table = self._definitions.resolve(path, [])
        assert isinstance(table, Table)
        return self._scan(table)

    def _scan(self, table: Table) -> tree.Scan:
        sources = {
            self._expressions.new_column(column.name): column
            for column in (*table.columns, ROW_ID_COLUMN)
        }
        self._scans += 1
        return tree.Scan(columns=tuple(sources), table=table, sources=sources, number=self._scans)

    def _join(self, join: Node, ctes: Ctes) -> tuple[Operator, Scope]:
        left, left_scope = self._from(join["left"], ctes)
        right, right_scope = self._from(join["right"], ctes)
        scope = {**left_scope, **right_scope}
        kind: Any = join["join_type"]
        as_of = join["ref_type"] == "ASOF"
        if join["ref_type"] == "POSITIONAL":
            kind = "POSITIONAL"
        elif kind in _TURNED_AROUND and not as_of:
            kind, left, right = _TURNED_AROUND[kind], right, left
        kind = "FULL" if kind == "OUTER" else kind
        known = kind in ("INNER", "LEFT", "FULL", "SEMI", "ANTI", "MARK", "SINGLE", "POSITIONAL")
        if not known or join.get("using_columns") or join["ref_type"] in ("NATURAL", "DEPENDENT"):
            raise UnreadableError(f"a {kind.lower()} join")
        conditions = [
            self._condition(self._expressions.rename(term, scope), left, right)
            for term in conjuncts(join.get("condition"))
        ]
        marker = self._expressions.new_column("found") if kind == "MARK" else None
        columns = left.columns + (() if kind in ("SEMI", "ANTI", "MARK") else right.columns)
        if marker:
            scope[_MARKER] = marker
            columns += (marker,)
        read = tree.Join(
            inputs=(left, right),
            columns=columns,
            kind=kind,
            conditions=conditions,
            as_of=as_of,
            marker=marker,
        )
        return read, scope

    def _condition(self, term: Node, left: Operator, right: Operator) -> Condition:
        condition = Condition(self._expressions.expression(term))
        if term["type"] in _EQUALITIES and not condition.whole.volatile:
            one, other = (self._expressions.expression(term[side]) for side in ("left", "right"))
            for sides in ((one, other), (other, one)):
                if all(
                    side.columns and side.columns.issubset(source.columns)
                    for side, source in zip(sides, (left, right), strict=True)
                ):
                    condition.sides = sides
            condition.null_safe = term["type"] != "COMPARE_EQUAL"
        return condition

    def _opaque(self, query: Node, ctes: Ctes, width: int, reason: str) -> Operator:
        query = deepcopy(query)
        used = {tuple(node.get("column_names", ())) for node in syntax.walk(query)}
        inputs, views = [], {}
        for node in [node for node in free_nodes(query) if node.get("type") == "BASE_TABLE"]:
            read = self._table(node, ctes)
            if isinstance(read, tree.Scan):
                names = zip([*node["column_name_alias"], "rowid"], read.columns, strict=True)
                wanted = {name: c for name, c in names if (node["alias"], name) in used}
            else:
                names_given = node.get("column_name_alias")
                plain = [f"c{number}" for number in range(len(read.columns))]
                wanted = dict(zip(names_given or plain, read.columns, strict=True))
            view = self._expressions.new_column(node["table_name"])
            views[view] = ", ".join(f"{c} AS {quote_name(name)}" for name, c in wanted.items())
            inputs.append(self._only(read, list(wanted.values())))
            renamed = {**syntax.table_reference(view[1:-1]), "alias": node["table_name"]}
            syntax.overwrite(node, renamed, keep=["alias", "sample"])
        return self._wrap(query, width, reason, inputs, views)

    def _wrap(
        self, query: Node, width: int, reason: str, inputs: list[Operator], views: dict[str, str]
    ) -> Operator:
        return tree.Opaque(
            inputs=tuple(inputs),
            columns=tuple(self._expressions.new_column("value") for _ in range(width)),
            query=self._expressions.query(query),
            views=views,
            reason=reason,
            rows=_constant_rows(query),
        )

    @staticmethod
    def _only(source: Operator, columns: list[str] | tuple[str, ...]) -> Operator:
        return tree.Project(inputs=(source,), columns=tuple(columns), computed={})


def _names(table: Table) -> list[str]:
    return [column.name for column in table.columns]


def _visible_name(column: Column) -> str:
    return "rowid" if column is ROW_ID_COLUMN else column.name


def _constant_rows(query: Node) -> float:
    source = query.get("from_table", {})
    if source.get("type") == "TABLE_FUNCTION":
        texts = (node.get("text", "") for node in syntax.walk(source))
        return max((float(text) for text in texts if text.isdecimal()), default=100.0)
    return float(len(source.get("values", [None])))
