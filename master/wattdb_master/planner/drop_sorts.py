"""Drop a sort whose order is lost anyway, since it would bring all rows to one node.

Sort[b](Project(Sort[a](x)))  ->  Sort[b](Project(x))
"""

from wattdb_master.planner import tree
from wattdb_master.planner.tree import Operator


def drop_sorts(root: Operator) -> None:
    """The export adds such a sort to every DISTINCT ON."""
    for operator in list(tree.operators(root)):
        if not (isinstance(operator, tree.Sort) and operator.order):
            continue
        above: Operator = operator
        while isinstance(above.input, tree.Project | tree.Filter):
            above = above.input
        below = above.input
        if (
            isinstance(below, tree.Sort)
            and isinstance(below.input, tree.Distinct)
            and below.limit is None
            and not below.offset
        ):
            above.inputs = below.inputs
