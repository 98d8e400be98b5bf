"""Read the clauses of one exported SELECT into operators, in the order that SQL applies them."""

from wattdb_master.planner import syntax, tree
from wattdb_master.planner.read_expressions import ExpressionReader, Scope, UnreadableError
from wattdb_master.planner.syntax import Node
from wattdb_master.planner.tree import Call, Expression, Operator, Ordering

_DIRECTIONS = {"ASCENDING": "ASC", "DESCENDING": "DESC"}


def conjuncts(condition: Node | None) -> list[Node]:
    if condition and condition["type"] == "CONJUNCTION_AND":
        return [term for child in condition["children"] for term in conjuncts(child)]
    return [condition] if condition else []


def read_select(reader: ExpressionReader, query: Node, source: Operator, scope: Scope) -> Operator:
    for clause in ("sample", "qualify", "having"):
        if query.get(clause):
            raise UnreadableError(f"a {clause} clause")
    if terms := conjuncts(query.get("where_clause")):
        conditions = [reader.read(term, scope) for term in terms]
        source = tree.Filter(inputs=(source,), columns=source.columns, conditions=conditions)
    lifter = _Lifter(reader, scope)
    selected = [lifter.read(item) for item in query["select_list"]]
    modifiers = {modifier["type"]: modifier for modifier in query.get("modifiers", ())}
    distinct = modifiers.pop("DISTINCT_MODIFIER", None)
    orders = modifiers.pop("ORDER_MODIFIER", {}).get("orders", ())
    limits = modifiers.pop("LIMIT_MODIFIER", {})
    if modifiers or limits.get("limit_type", "ROW_COUNT") != "ROW_COUNT":
        raise UnreadableError("a limit in percent")
    if lifter.unnests and (distinct or orders or limits):
        raise UnreadableError("unnest beside ORDER BY, LIMIT or DISTINCT")
    order = [Ordering(lifter.read(each["expression"]), _direction(each)) for each in orders]
    keys = [lifter.read(key) for key in (distinct or {}).get("distinct_on_targets", ())]
    if any(key.volatile or not key.columns for key in [*keys, *(each.key for each in order)]):
        raise UnreadableError("a key that is not made of columns")

    if lifter.calls or query.get("group_expressions") or query.get("group_sets"):
        source = _aggregate(reader, query, source, scope, lifter.calls)
    for partition, computed in lifter.windows.values():
        columns = (*source.columns, *computed)
        source = tree.Window(
            inputs=(source,), columns=columns, computed=computed, partition=partition
        )
    if distinct is not None:
        if not keys:
            raise UnreadableError("DISTINCT with no keys")
        source = tree.Distinct(inputs=(source,), columns=source.columns, keys=keys, order=order)
    if order or limits:
        source = tree.Sort(
            inputs=(source,),
            columns=source.columns,
            order=order,
            limit=_count(limits.get("limit")),
            offset=_count(limits.get("offset")) or 0,
        )
    return _project(reader, source, selected, lifter.unnests)


class _Lifter:
    """Reads expressions, and lifts their aggregate and window calls out as columns."""

    def __init__(self, reader: ExpressionReader, scope: Scope) -> None:
        self.calls: dict[str, Call] = {}
        self.windows: dict[str, tuple[list[Expression], dict[str, Expression]]] = {}
        """Grouped by what they are partitioned by."""
        self.unnests = False
        self._reader = reader
        self._scope = scope

    def read(self, node: Node) -> Expression:
        return self._reader.expression(self._reader.rename(node, self._scope, self._lift))

    def _lift(self, node: Node) -> str | None:
        reader, name = self._reader, node.get("function_name", "grouping")
        self.unnests |= name in ("unnest", "unlist")
        is_window = node["class"] == "WINDOW"
        is_aggregate = node["class"] == "FUNCTION" and name in reader.functions.aggregates
        if not (is_window or is_aggregate or node["type"] == "GROUPING_FUNCTION"):
            return None
        column, renamed = reader.new_column(name), reader.rename(node, self._scope)
        if is_window:
            keys = [reader.expression(key) for key in renamed.get("partitions", ())]
            keys = [key for key in keys if key.columns and not key.volatile]
            identity = repr(sorted(key.sql for key in keys))
            if not all(key.is_column for key in keys):
                identity = column
            self.windows.setdefault(identity, (keys, {}))[1][column] = reader.expression(renamed)
        else:
            self.calls[column] = Call(
                whole=reader.expression(renamed),
                name=name,
                arguments=tuple(map(reader.expression, syntax.arguments(renamed))),
                distinct=bool(node.get("distinct")),
                ordered=bool(node.get("order_bys", {}).get("orders")),
            )
        return column


def _aggregate(
    reader: ExpressionReader, query: Node, source: Operator, scope: Scope, calls: dict[str, Call]
) -> Operator:
    groups = [reader.read(key, scope) for key in query.get("group_expressions", ())]
    if not all(key.is_column for key in groups):
        raise UnreadableError("grouping by an expression")
    keys = tuple(dict.fromkeys(key.sql for key in groups))
    sets = tuple(tuple(groups[at].sql for at in each) for each in query.get("group_sets", ()))
    return tree.Aggregate(
        inputs=(source,),
        columns=(*keys, *calls),
        keys=keys,
        calls=calls,
        sets=sets if len(sets) > 1 else None,
    )


def _project(
    reader: ExpressionReader, source: Operator, selected: list[Expression], unnests: bool
) -> Operator:
    columns: dict[str, None] = {}
    computed = {}
    for expression in selected:
        if not expression.columns.issubset(source.columns):
            raise UnreadableError("a column that is not grouped")
        column = expression.sql
        if not expression.is_column or column in columns:
            column = reader.new_column(min(expression.columns, default="value"))
            computed[column] = expression
        columns[column] = None
    return tree.Project(
        inputs=(source,), columns=tuple(columns), computed=computed, unnests=unnests
    )


def _direction(order: Node) -> str:
    if order["type"] not in _DIRECTIONS or not order["null_order"].startswith("NULLS"):
        raise UnreadableError("an order with no direction")
    return f"{_DIRECTIONS[order['type']]} {order['null_order']}"


def _count(node: Node | None) -> int | None:
    if node is None:
        return None
    literal = node.get("child", node).get("literal", {})
    if literal.get("kind") != "INTEGER":
        raise UnreadableError("a computed limit")
    return int(literal["text"])
