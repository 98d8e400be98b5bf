"""Drop every column that nothing reads, so that none is scanned or shipped.

Project[a, b](Scan[a, b, c])  ->  Project[a](Scan[a])    when only `a` is wanted
"""

from collections import defaultdict

from wattdb_master.planner import tree
from wattdb_master.planner.tree import Operator


def prune_columns(root: Operator) -> None:
    wanted: dict[Operator, set[str]] = defaultdict(set, {root: set(root.columns)})
    # Readers come first, so a shared operator has heard from all of them.
    for operator in reversed(list(tree.operators(root))):
        kept = wanted[operator]
        if isinstance(operator, tree.Opaque) or (
            isinstance(operator, tree.SetOperation) and operator.kind != "UNION ALL"
        ):
            kept = set(operator.columns)
        positions = [at for at, column in enumerate(operator.columns) if column in kept]
        if isinstance(operator, tree.SetOperation | tree.Opaque):
            for each in operator.inputs:
                by_position = isinstance(operator, tree.SetOperation)
                wanted[each] = {each.columns[at] for at in positions if by_position} or (
                    set() if by_position else set(each.columns)
                )
        operator.columns = tuple(operator.columns[at] for at in positions)
        _drop_unread(operator, kept)
        if not isinstance(operator, tree.SetOperation | tree.Opaque):
            read = kept.union(*(expression.columns for expression in operator.expressions()))
            for each in operator.inputs:
                wanted[each] |= read.intersection(each.columns)


def _drop_unread(operator: Operator, kept: set[str]) -> None:
    match operator:
        case tree.Scan():
            operator.sources = {c: each for c, each in operator.sources.items() if c in kept}
        # Each unnest has a say in how many rows there are.
        case tree.Project(unnests=False) | tree.Window():
            operator.computed = {c: each for c, each in operator.computed.items() if c in kept}
        case tree.Aggregate():
            operator.calls = {c: each for c, each in operator.calls.items() if c in kept}
