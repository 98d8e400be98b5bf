"""The search itself, and the operators that take rows as they come."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from random import Random

from wattdb_master.catalog.buckets import scheme_of
from wattdb_master.planner import tree
from wattdb_master.planner.distribute.aggregates import aggregate_options
from wattdb_master.planner.distribute.early_aggregates import early_aggregate_options
from wattdb_master.planner.distribute.joins import join_options
from wattdb_master.planner.distribute.options import (
    Moves,
    Option,
    Reach,
    Team,
    best_of_each_kind,
    spellings,
)
from wattdb_master.planner.distribute.sets import distinct_options, set_options
from wattdb_master.planner.distribute.sorts import sort_options
from wattdb_master.planner.estimate import Estimates
from wattdb_master.planner.tree import Distribution, Operator

Options = Sequence[Option]


def distribute(
    root: Operator,
    estimates: Estimates,
    team: Team,
    offloaded: Collection[Operator],
    seed: int | None,
) -> Option:
    """The `offloaded` operators run on the processing nodes, if the team has any."""
    random = None if seed is None else Random(seed)
    storage = Moves("storage", team, estimates, random)
    processing = Moves("processing", team, estimates, random) if team.processing else storage
    reach = dict(team.reach)
    options: dict[Operator, list[Option]] = {}
    for operator in tree.operators(root):
        moves = processing if operator in offloaded else storage
        if isinstance(operator, tree.Scan):
            found: Iterable[Option] = _scan(moves, operator, reach[operator.number])
        else:
            found = _options(moves, operator, [options[each] for each in operator.inputs])
        if isinstance(operator, tree.Aggregate):
            found = [*found, *early_aggregate_options(moves, operator, options)]
        options[operator] = best_of_each_kind(found)
    return processing.to_one(options[root], "the result leaves from one node")


def _options(moves: Moves, operator: Operator, inputs: list[list[Option]]) -> Iterable[Option]:
    match operator:
        case tree.Join():
            return join_options(moves, operator, *inputs)
        case tree.Aggregate():
            return aggregate_options(moves, operator, inputs[0])
        case tree.Sort():
            return sort_options(moves, operator, inputs[0])
        case tree.Distinct():
            return distinct_options(moves, operator, inputs[0])
        case tree.SetOperation():
            return set_options(moves, operator, inputs)
        case tree.Window():
            reason = "a window needs its whole partition"
            placed = moves.grouped(inputs[0], operator.partition, reason)
            return [_in_place(moves, operator, each, each.distribution) for each in placed]
        case tree.Shared():
            return _shared(moves, operator, inputs[0])
        case tree.Opaque():
            return _opaque(moves, operator, inputs)
    return _row_by_row(moves, operator, inputs[0])


def _scan(moves: Moves, scan: tree.Scan, reach: frozenset[Reach]) -> Iterator[Option]:
    if "first" in reach:
        yield moves.step(scan, [], moves.one)
    if moves.nodes == 1:
        return
    if "every" in reach:
        yield moves.step(scan, [], moves.every)
        yield moves.step(scan, [], moves.spread, split="rows")
    if "buckets" in reach:
        key, result = scan.table.shard_key, moves.spread
        if names := frozenset(name for name, column in scan.sources.items() if column == key):
            result = replace(result, scheme=scheme_of(key), keys=(names,) if scheme_of(key) else ())
        # With a choice, rows are divided by position, which reads no further column.
        if result.keys or "every" not in reach:
            yield moves.step(scan, [], result, split="buckets")
    if "segments" in reach:
        yield moves.step(scan, [], moves.spread, split="segments")


def _row_by_row(moves: Moves, operator: Operator, options: Options) -> Iterator[Option]:
    volatile = any(each.volatile for each in operator.expressions())
    for option in moves.brought_here(options, "expressions are computed"):
        result = option.distribution
        if volatile and result.kind == "every":
            # Each node would draw other values.
            result = moves.one
        if isinstance(operator, tree.Project) and result.keys:
            result = replace(result, keys=tuple(_renamed(k, operator, result) for k in result.keys))
        yield _in_place(moves, operator, option, result)


def _renamed(known: frozenset[str], project: tree.Project, result: Distribution) -> frozenset[str]:
    return known | {
        column
        for column, expression in project.computed.items()
        if known & spellings(expression, result.scheme)
    }


def _in_place(moves: Moves, operator: Operator, option: Option, result: Distribution) -> Option:
    return replace(moves.step(operator, [option], result), ordered=option.ordered)


def _shared(moves: Moves, shared: tree.Shared, options: Options) -> Options:
    options = moves.brought_here(options, "a CTE is computed")
    if all(
        isinstance(each, tree.Scan | tree.Project) and not any(_computes(each))
        for each in tree.operators(shared.input)
    ):
        # Reading plain columns again costs less than keeping them.
        return options

    def with_worst_move(option: Option) -> float:
        return moves.to_every([option], "").cost_s

    # All its readers must see the same rows, so it has a single option.
    chosen = min(options, key=with_worst_move)
    kept = replace(shared, inputs=(chosen.operator,))
    return [replace(chosen, operator=kept)]


def _computes(operator: Operator) -> Iterator[bool]:
    return (not expression.is_column for expression in operator.expressions())


def _opaque(moves: Moves, opaque: tree.Opaque, inputs: list[list[Option]]) -> Iterator[Option]:
    reason = f"{opaque.reason} is not divided among nodes"
    whole = moves.step(opaque, [moves.to_one(each, reason) for each in inputs], moves.one)
    constants = opaque.reason == "constants" and not inputs
    yield replace(whole, ordered=not constants)
    if constants and not opaque.query.volatile:
        yield moves.step(opaque, [], moves.every)
