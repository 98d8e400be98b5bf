"""Aggregate one side of a join on each node, before its rows are moved.

Aggregate[c; count(x)](C join O)  ->  Aggregate[c; sum(n)](C join Aggregate[key; count(x) n](O))
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from wattdb_master.planner import tree
from wattdb_master.planner.distribute.aggregates import aggregate_options, split_call
from wattdb_master.planner.distribute.joins import join_options
from wattdb_master.planner.distribute.options import Moves, Option, best_of_each_kind, cheapest
from wattdb_master.planner.tree import Operator

# A partial result that a join repeats counts as often as the rows behind it would have.
_SURVIVE_REPEATS = {"count", "count_star", "sum", "min", "max"}


def early_aggregate_options(
    moves: Moves, aggregate: tree.Aggregate, options: Mapping[Operator, Sequence[Option]]
) -> Iterator[Option]:
    join = aggregate.input
    while isinstance(join, tree.Project) and not join.computed:
        join = join.input
    if not isinstance(join, tree.Join) or join.kind not in ("INNER", "LEFT") or join.as_of:
        return
    calls = aggregate.calls.values()
    if any(each.volatile for each in (*aggregate.expressions(), *join.expressions())) or any(
        call.name not in _SURVIVE_REPEATS or call.distinct for call in calls
    ):
        return
    for side, source in enumerate(join.inputs):
        shares = moves.here(options[source], "spread")
        within = all(call.whole.columns.issubset(source.columns) for call in calls)
        # The row of NULLs that a left join adds must count for nothing.
        padded = join.kind == "LEFT" and side == 1
        bare = all(call.arguments and call.arguments[0].is_column for call in calls)
        if shares and within and (bare or not padded):
            yield from _early(moves, aggregate, join, side, cheapest(shares), options)


def _early(
    moves: Moves,
    aggregate: tree.Aggregate,
    join: tree.Join,
    side: int,
    share: Option,
    options: Mapping[Operator, Sequence[Option]],
) -> Iterator[Option]:
    source = join.inputs[side]
    used = set(aggregate.keys).union(*(each.columns for each in join.expressions()))
    keys = tuple(column for column in source.columns if column in used)
    rows = moves.local_groups(keys, source.rows)
    splits = [split_call(aggregate, column, moves.spread, " early") for column in aggregate.calls]
    if not keys or not all(splits) or not moves.may_pay(rows, source.rows):
        return
    partials = {column: call for split in splits if split for column, call in split[0].items()}
    first = tree.Aggregate(columns=(*keys, *partials), keys=keys, calls=partials, rows=rows)
    sides = [options[each] for each in join.inputs]
    sides[side] = [moves.step(first, [share], moves.spread)]
    joined = replace(
        join, columns=(*aggregate.keys, *partials), rows=max(1, join.rows * rows / source.rows)
    )
    finals = {c: split[1] for c, split in zip(aggregate.calls, splits, strict=True) if split}
    found = best_of_each_kind(join_options(moves, joined, *sides))
    yield from aggregate_options(moves, replace(aggregate, calls=finals), found)
