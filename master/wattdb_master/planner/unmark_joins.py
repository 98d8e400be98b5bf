"""Turn a mark join whose mark is only filtered on into a semi or anti join.

Filter[found](Join[MARK])  ->  Join[SEMI]
"""

from wattdb_master.planner import tree
from wattdb_master.planner.tree import Expression, Operator


def unmark_joins(root: Operator) -> None:
    """Columns have been pruned, so a mark that is wanted further up is among the filter's."""
    for operator in tree.operators(root):
        if isinstance(operator, tree.Filter):
            operator.conditions = [c for c in operator.conditions if not _absorbed(operator, c)]


def _absorbed(above: tree.Filter, condition: Expression) -> bool:
    between, join = [], above.input
    while isinstance(join, tree.Project):
        between.append(join)
        join = join.input
    if not isinstance(join, tree.Join) or not join.marker or join.marker in above.columns:
        return False
    readers = [e for each in (above, *between) for e in each.expressions()]
    if [each for each in readers if join.marker in each.columns] != [condition]:
        return False
    denied = condition.syntax["type"] == "OPERATOR_NOT" and (
        condition.syntax["children"][0]["class"] == "COLUMN_REF"
    )
    # NOT IN is no anti join: a NULL makes its mark unknown.
    if not (condition.is_column or (denied and all(each.null_safe for each in join.conditions))):
        return False
    for each in (*between, join):
        each.columns = tuple(column for column in each.columns if column != join.marker)
    join.kind, join.marker = "ANTI" if denied else "SEMI", None
    return True
