"""Order inner joins anew where the tables' real sizes show DuckDB's order to be far worse.

DuckDB sees only samples, in which a huge table and a middling one look alike.

Join(Join(customer, supplier), order)  ->  Join(Join(order, customer), supplier)
"""

from dataclasses import dataclass, field, replace

from wattdb_master.planner import tree
from wattdb_master.planner.estimate import Estimates
from wattdb_master.planner.tree import Condition, Operator

_INPUTS_MAX = 32
# Estimates are rough, and DuckDB searches harder than we do.
_GAIN_MIN = 2.0
# What reading an input's row costs, beside making a row of a join.
_INPUT_ROW_SHARE = 0.1


@dataclass
class _Block:
    """Inner joins that read each other, and what they read besides."""

    joins: list[tree.Join] = field(default_factory=list)
    """The topmost is first."""
    inputs: list[Operator] = field(default_factory=list)

    def add(self, operator: Operator) -> None:
        below = operator
        while isinstance(below, tree.Project) and not below.computed:
            below = below.input
        if not _is_free(below):
            self.inputs.append(operator)
            return
        assert isinstance(below, tree.Join)
        self.joins.append(below)
        for each in below.inputs:
            self.add(each)

    def cost(self, joins: list[tree.Join]) -> float:
        made = sum(join.rows for join in joins[1:])
        return made + _INPUT_ROW_SHARE * sum(each.rows for each in self.inputs)


def order_joins(root: Operator, estimates: Estimates) -> None:
    seen: set[Operator] = set()
    changed = False
    for top in reversed(list(tree.operators(root))):
        if top in seen or not _is_free(top):
            continue
        block = _Block()
        block.add(top)
        seen.update(block.joins)
        joins = _smallest_first(block, estimates) if 2 < len(block.inputs) <= _INPUTS_MAX else None
        if joins and block.cost(joins) * _GAIN_MIN < block.cost(block.joins):
            top.inputs, block.joins[0].conditions = joins[0].inputs, joins[0].conditions
            changed = True
    for operator in tree.operators(root) if changed else ():
        estimates.size(operator)


def _is_free(operator: Operator) -> bool:
    return (
        isinstance(operator, tree.Join)
        and operator.kind == "INNER"
        and not (operator.as_of or any(each.volatile for each in operator.expressions()))
    )


def _smallest_first(block: _Block, estimates: Estimates) -> list[tree.Join] | None:
    """The topmost is first. None if some inputs have no equality to be joined by."""
    parts, joins = list(block.inputs), list[tree.Join]()
    waiting = [condition for join in block.joins for condition in join.conditions]
    while len(parts) > 1:
        source = {column: part for part in parts for column in part.columns}
        linked = {
            frozenset(read): sorted(read, key=lambda part: (-part.rows, parts.index(part)))
            for condition in waiting
            if condition.sides and len(read := {source[c] for c in condition.whole.columns}) == 2
        }
        candidates = [_joined(left, right, waiting) for left, right in linked.values()]
        if not candidates:
            return None
        for candidate in candidates:
            estimates.size(candidate)
        best = min(candidates, key=lambda join: join.rows)
        waiting = [each for each in waiting if not each.whole.columns.issubset(best.columns)]
        wanted = set(block.joins[0].columns).union(*(each.whole.columns for each in waiting))
        best.columns = tuple(column for column in best.columns if column in wanted)
        parts = [best, *(part for part in parts if part not in best.inputs)]
        joins.insert(0, best)
    return joins


def _joined(left: Operator, right: Operator, conditions: list[Condition]) -> tree.Join:
    columns = (*left.columns, *right.columns)
    met = [_facing(each, left, right) for each in conditions if each.whole.columns <= set(columns)]
    return tree.Join(inputs=(left, right), columns=columns, kind="INNER", conditions=met)


def _facing(condition: Condition, left: Operator, right: Operator) -> Condition:
    for one, other in (condition.sides, condition.sides[::-1]) if condition.sides else ():
        if one.columns.issubset(left.columns) and other.columns.issubset(right.columns):
            return replace(condition, sides=(one, other))
    return replace(condition, sides=None)
