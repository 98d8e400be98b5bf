"""Top-N on each node first, and large sorts merged in order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wattdb_master.planner import tree
from wattdb_master.planner.distribute.options import Moves, Option
from wattdb_master.planner.tree import Expression

_SORT_KEY = '"sort key"'


def sort_options(moves: Moves, sort: tree.Sort, options: Sequence[Option]) -> Iterator[Option]:
    reason = "one node puts the rows in order" if sort.order else "one node counts off the rows"
    whole = moves.to_one(options, reason)
    ordered = bool(sort.order) or whole.ordered
    yield replace(moves.step(sort, [whole], moves.one), ordered=ordered)
    for share in moves.here(moves.brought_here(options, "a sort is shared"), "spread"):
        columns = share.operator.columns
        if sort.limit is not None:
            limit = min(sort.limit + sort.offset, 2**62)
            rows = min(share.operator.rows, limit * moves.nodes)
            top = moves.step(
                sort, [share], moves.spread, columns=columns, limit=limit, offset=0, rows=rows
            )
            last = moves.step(sort, [moves.to_one([top], "each node's first rows meet")], moves.one)
            yield replace(last, ordered=ordered)
        elif sort.order and sort.columns:
            yield replace(_merged(moves, sort, share), ordered=True)


def _merged(moves: Moves, sort: tree.Sort, share: Option) -> Option:
    run = moves.step(sort, [share], moves.spread, columns=share.operator.columns, offset=0)
    keys = ", ".join(f"{each.key.sql}, '{each.direction}'" for each in sort.order)
    keyed = tree.Project(
        columns=(*sort.columns, _SORT_KEY),
        computed={_SORT_KEY: Expression(f"create_sort_key({keys})")},
        rows=sort.rows,
    )
    runs = moves.step(keyed, [run], moves.spread)
    merged = moves.exchange(runs, "merge", moves.one, "the nodes' sorted runs are merged")
    if not sort.offset:
        return merged
    skipping = replace(sort, inputs=(merged.operator,), order=[])
    return replace(merged, operator=skipping)
