"""The search itself, and the operators that take rows as they come."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, product
from random import Random

from wattdb_master.catalog.buckets import scheme_of
from wattdb_master.planner import tree
from wattdb_master.planner.cut import Fragment, cut
from wattdb_master.planner.distribute.aggregates import aggregate_options
from wattdb_master.planner.distribute.early_aggregates import early_aggregate_options
from wattdb_master.planner.distribute.joins import join_options
from wattdb_master.planner.distribute.options import (
    FRAGMENT_S,
    Moves,
    Option,
    Reach,
    Team,
    best_of_each_kind,
    cheapest,
    spellings,
)
from wattdb_master.planner.distribute.sets import distinct_options, set_options
from wattdb_master.planner.distribute.sorts import sort_options
from wattdb_master.planner.estimate import Estimates
from wattdb_master.planner.tree import Distribution, Operator

Options = Sequence[Option]

_SEARCHED_OPERATORS = 400


def distribute(
    root: Operator,
    estimates: Estimates,
    team: Team,
    offloaded: Collection[Operator],
    seed: int | None,
) -> list[Fragment]:
    """The `offloaded` operators run on the processing nodes, if the team has any."""
    random = None if seed is None else Random(seed)
    storage = Moves("storage", team, estimates, random)
    processing = Moves("processing", team, estimates, random) if team.processing else storage
    reach = dict(team.reach)
    operators = list(tree.operators(root))
    ctes = [each for each in operators if isinstance(each, tree.Shared) and _worth_keeping(each)]

    def search(kinds: Mapping[Operator, str]) -> tuple[float, list[Fragment]]:
        options: dict[Operator, list[Option]] = {}
        ctes_s = 0.0
        for operator in operators:
            moves = processing if operator in offloaded else storage
            inputs = [options[each] for each in operator.inputs]
            if isinstance(operator, tree.Scan):
                found: Iterable[Option] = _scan(moves, operator, reach[operator.number])
            elif operator in kinds:
                # All its readers must see the same rows, so it has one option, paid for once.
                kept = _kept(moves, inputs[0], kinds[operator])
                ctes_s += kept.cost_s
                if not isinstance(kept.operator, tree.Exchange):
                    kept = replace(kept, operator=replace(operator, inputs=(kept.operator,)))
                found = [replace(kept, cost_s=0)]
            else:
                found = _options(moves, operator, inputs)
            if isinstance(operator, tree.Aggregate):
                found = [*found, *early_aggregate_options(moves, operator, options)]
            options[operator] = best_of_each_kind(found)
        best = processing.to_one(options[root], "the result leaves from one node")
        fragments = cut(best.operator, best.distribution.site)
        kept_s = FRAGMENT_S * 1.5 * sum(not each.exchange for each in fragments)
        return best.cost_s + ctes_s + kept_s, fragments

    # Where a CTE is best kept depends on its readers, so each place is tried in turn.
    kinds: dict[Operator, str] = dict.fromkeys(ctes, "spread")
    cost_s, fragments = search(kinds)
    for cte, kind in islice(product(ctes, ("one", "every")), _SEARCHED_OPERATORS // len(operators)):
        other_s, other = search({**kinds, cte: kind})
        if other_s < cost_s:
            cost_s, fragments, kinds[cte] = other_s, other, kind
    return fragments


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
        case tree.Window() if operator.computed:
            reason = "a window needs its whole partition"
            placed = moves.grouped(inputs[0], operator.partition, reason)
            return [_in_place(moves, operator, each, each.distribution) for each in placed]
        case tree.Shared():
            return inputs[0]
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


def _worth_keeping(cte: tree.Shared) -> bool:
    """Reading plain columns again costs less than keeping them."""
    return not all(
        isinstance(each, tree.Scan | tree.Project)
        and all(expression.is_column for expression in each.expressions())
        for each in tree.operators(cte.input)
    )


def _kept(moves: Moves, options: Options, kind: str) -> Option:
    reason = "a CTE is computed once"
    one = moves.to_one(options, reason)
    if kind == "one" or one.ordered:
        return one
    if kind == "every":
        return moves.to_every(options, reason)
    return cheapest(moves.brought_here(options, reason))


def _opaque(moves: Moves, opaque: tree.Opaque, inputs: list[list[Option]]) -> Iterator[Option]:
    reason = f"{opaque.reason} is not divided among nodes"
    whole = moves.step(opaque, [moves.to_one(each, reason) for each in inputs], moves.one)
    constants = opaque.reason == "constants" and not inputs
    yield replace(whole, ordered=not constants)
    if constants and not opaque.query.volatile:
        yield moves.step(opaque, [], moves.every)
