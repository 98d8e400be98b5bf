"""Let a plain scan's result carry its rows' ids, which tell them apart more cheaply than a hash.

Project[a](Filter(Scan[a, b]))  ->  Project[a, id](Filter(Scan[a, b, id]))
"""

from wattdb_master.catalog.reading import ROW_ID_COLUMN
from wattdb_master.planner import tree
from wattdb_master.planner.tree import Operator


def carry_row_ids(root: Operator, name: str) -> None:
    """They become the last column. Any other plan is left as it is."""
    path = [root]
    while _passes_rows_on(path[-1]):
        path.append(path[-1].input)
    if isinstance(scan := path[-1], tree.Scan):
        scan.sources[name] = ROW_ID_COLUMN
        for operator in path:
            operator.columns = (*operator.columns, name)


def _passes_rows_on(operator: Operator) -> bool:
    if isinstance(operator, tree.Project):
        return not operator.unnests
    return isinstance(operator, tree.Filter)
