"""Aggregates that run where their groups are, or in two steps around an exchange.

count(x)  ->  sum(partial) over count(x) AS partial
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wattdb_master.planner import tree
from wattdb_master.planner.distribute.options import Moves, Option, covering
from wattdb_master.planner.tree import Call, Distribution, Expression

_IGNORE_REPEATS = {"min", "max", "bool_and", "bool_or", "bit_and", "bit_or", "any_value"}
_COMBINE_THEMSELVES = _IGNORE_REPEATS | {"sum", "bit_xor"}
_COUNTS = {"count", "count_star"}
# Two nodes that compute one of these from the same rows, in any order, agree to the last bit.
_EXACT = _COUNTS | {"min", "max", "bool_and", "bool_or", "grouping"}
# DuckDB exports and combines the states of these exactly.
_BY_STATE = {
    *("approx_count_distinct", "arg_max", "arg_min", "avg", "corr", "covar_pop", "covar_samp"),
    *("favg", "fsum", "kurtosis", "max_by", "mean", "median", "min_by", "regr_avgx", "regr_avgy"),
    *("regr_count", "regr_intercept", "regr_r2", "regr_slope", "skewness", "stddev", "stddev_pop"),
    *("stddev_samp", "var_pop", "var_samp", "variance"),
}

Split = tuple[dict[str, Call], Call]
"""Partial calls by their columns, and the final call over those."""


def aggregate_options(
    moves: Moves, aggregate: tree.Aggregate, options: Sequence[Option]
) -> Iterator[Option]:
    calls = aggregate.calls.values()
    exact = all(call.name in _EXACT and not call.whole.volatile for call in calls)
    if all(_ignores_repeats(call) for call in calls) and aggregate.calls:
        options = moves.without_repeats(options)
    yield from _whole(moves, aggregate, options, "a group's rows must meet")
    if exact:
        for option in moves.here(options, "every"):
            yield moves.step(aggregate, [option], moves.every)

    shares = moves.here(options, "spread")
    distinct = [call.arguments[0] for call in calls if call.distinct and call.arguments]
    if distinct and shares and distinct[0].columns and not distinct[0].volatile:
        reason = "equal values must meet to be counted once"
        shares.append(moves.to_hashed(options, distinct[:1], reason))
    for share in shares:
        splits = [split_call(aggregate, column, share.distribution) for column in aggregate.calls]
        if all(splits):
            yield from _in_two_steps(moves, aggregate, share, list(filter(None, splits)), exact)


def _ignores_repeats(call: Call) -> bool:
    simple = call.name in _IGNORE_REPEATS and len(call.arguments) == 1
    return (call.distinct or simple) and not call.whole.volatile


def _whole(
    moves: Moves, aggregate: tree.Aggregate, options: Sequence[Option], reason: str
) -> Iterator[Option]:
    always = [key for key in aggregate.keys if all(key in each for each in aggregate.sets or ())]
    for option in moves.grouped(options, list(map(Expression.of, always)), reason):
        result = option.distribution
        if aggregate.sets:
            # A grouping set puts NULLs in the keys that it leaves out.
            result = replace(result, keys=tuple(each.intersection(always) for each in result.keys))
        yield moves.step(aggregate, [option], result)


def _in_two_steps(
    moves: Moves, aggregate: tree.Aggregate, share: Option, splits: list[Split], exact: bool
) -> Iterator[Option]:
    partials = {column: call for partial, _ in splits for column, call in partial.items()}
    first = tree.Aggregate(
        columns=(*aggregate.keys, *partials),
        keys=aggregate.keys,
        calls=partials,
        rows=moves.local_groups(aggregate.keys, share.operator.rows),
    )
    partial = moves.step(first, [share], moves.spread)
    finals = dict(zip(aggregate.calls, (final for _, final in splits), strict=True))
    second = replace(aggregate, calls=finals)
    reason = "the nodes' partial aggregates are combined"
    yield from _whole(moves, second, [partial], reason)
    if exact:
        yield moves.step(second, [moves.to_every([partial], reason)], moves.every)


def split_call(
    aggregate: tree.Aggregate, column: str, rows: Distribution, step: str = " partial"
) -> Split | None:
    call = aggregate.calls[column]
    name, partial = call.name, f'{column[:-1]}{step}"'

    def final(sql: str, partials: dict[str, Call]) -> Split:
        return partials, Call(Expression(sql, frozenset(partials)))

    if name == "grouping":
        return {}, call
    # Distinct values add up only if none is in two partial groups that end up as one.
    apart = covering(rows, call.arguments[:1]) and not aggregate.sets
    if call.ordered or (call.distinct and not apart):
        return None
    if name in _COUNTS:
        return final(f"CAST(coalesce(sum({partial}), 0) AS BIGINT)", {partial: call})
    # Only a group that a node has rows for gives a partial result from that node.
    has_rows = bool(aggregate.keys) and all(aggregate.sets or [True])
    picks_a_row = name == "first" and has_rows and not call.whole.syntax.get("filter")
    if (name in _COMBINE_THEMSELVES and len(call.arguments) == 1) or picks_a_row:
        return final(f'"{name}"({partial})', {partial: call})
    if name not in _BY_STATE or call.distinct or len(call.arguments) > 2 or aggregate.sets:
        return None
    partials = {partial: Call(replace(call.whole, sql=f"{call.whole.sql} EXPORT_STATE"))}
    types = []
    for number, argument in enumerate(call.arguments):
        # The state loses its type in Arrow. An empty column of each argument's type restores it.
        witness = f'{column[:-1]} type {number}"'
        partials[witness] = Call(Expression(f"CASE WHEN false THEN first({argument.sql}) END"))
        types.append(f"typeof({witness})")
    state = f"to_aggregate_state({partial}, '{name}', [{', '.join(types)}])"
    return final(f"finalize(combine_aggr({state}))", partials)
