"""Co-located, broadcast and repartitioned joins."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wattdb_master.planner import tree
from wattdb_master.planner.distribute.options import (
    PASSING_SCHEME,
    Moves,
    Option,
    covering,
    spellings,
)
from wattdb_master.planner.tree import Distribution, Expression

Options = Sequence[Option]
Pair = tuple[Expression, Expression]

# Each left row's fate depends on no other left row, so the left side may be divided anyhow.
_BY_LEFT_ROW = ("INNER", "LEFT", "SEMI", "ANTI", "MARK", "SINGLE")
_TESTS_EXISTENCE = ("SEMI", "ANTI", "MARK")


def join_options(moves: Moves, join: tree.Join, left: Options, right: Options) -> Iterator[Option]:
    yield from _placements(moves, join, left, right)
    pairs = _pairs(join)
    if join.kind in ("LEFT", "SEMI", "ANTI", "SINGLE") and pairs and moves.here(right, "spread"):
        # The left side cannot be joined to shares of the right, but it can thin them out first.
        whole = moves.to_every(left, "the small side filters the large side before that is moved")
        conditions = [
            replace(condition, sides=condition.sides[::-1])
            for condition in join.conditions
            if condition.sides
        ]
        thinned = []
        for option in moves.here(right, "spread"):
            semi = tree.Join(
                inputs=(option.operator, whole.operator),
                columns=option.operator.columns,
                kind="SEMI",
                conditions=conditions,
            )
            moves.estimates.size(semi)
            thinned.append(moves.step(semi, [option, whole], option.distribution))
        yield from _placements(moves, join, [whole], thinned)


def _placements(moves: Moves, join: tree.Join, left: Options, right: Options) -> Iterator[Option]:
    def joined(first: Option, second: Option, result: Distribution) -> Option:
        return moves.step(join, [first, second], _with_equal_keys(join, result))

    exact = not (join.as_of or any(each.volatile for each in join.expressions()))
    if exact and join.kind in _TESTS_EXISTENCE:
        right = moves.without_repeats(right)
    reason = "both sides of a join must meet"
    yield joined(moves.to_one(left, reason), moves.to_one(right, reason), moves.one)
    if moves.nodes == 1 or join.kind == "POSITIONAL":
        return

    reason = "each share of a join's other side needs all of this one"
    all_left, all_right = moves.to_every(left, reason), moves.to_every(right, reason)
    if exact and join.kind != "SINGLE":
        yield joined(all_left, all_right, moves.every)
    if join.kind in _BY_LEFT_ROW:
        for share in _shares(moves, left):
            yield joined(share, all_right, share.distribution)
    if join.kind == "INNER" and not join.as_of:
        for share in _shares(moves, right):
            yield joined(all_left, share, share.distribution)

    pairs, reason = _pairs(join), "rows with equal join keys must meet"
    for scheme, chosen in _hashes(moves, pairs, left, right):
        first = moves.to_hashed(left, [pairs[at][0] for at in chosen], reason, scheme)
        second = moves.to_hashed(right, [pairs[at][1] for at in chosen], reason, scheme)
        result = first.distribution
        if join.kind == "INNER":
            both = zip(result.keys, second.distribution.keys, strict=True)
            result = replace(result, keys=tuple(one | other for one, other in both))
        # A full join puts NULLs in the keys of both sides, on whichever node the row was.
        yield joined(first, second, moves.spread if join.kind == "FULL" else result)


def _shares(moves: Moves, options: Options) -> Options:
    if moves.here(options):
        return moves.here(options, "spread")
    return [moves.to_spread(options, "a join is shared")]


def _pairs(join: tree.Join) -> list[Pair]:
    """The equalities by which rows may be divided."""
    # For IN, a NULL on either side makes a difference to rows with any key.
    return [
        condition.sides
        for condition in join.conditions
        if condition.sides and (condition.null_safe or join.kind != "MARK")
    ]


def _hashes(
    moves: Moves, pairs: list[Pair], left: Options, right: Options
) -> list[tuple[str | None, tuple[int, ...]]]:
    """Schemes, each with the pairs to hash: those that a side already has, and a new one."""
    found: dict[tuple[str | None, tuple[int, ...]], None] = {}
    for side, options in enumerate((left, right)):
        for option in moves.here(options):
            if chosen := covering(option.distribution, [pair[side] for pair in pairs]):
                found[option.distribution.scheme, tuple(chosen)] = None
    if pairs:
        found[PASSING_SCHEME, tuple(range(len(pairs)))] = None
    return list(found)


def _with_equal_keys(join: tree.Join, result: Distribution) -> Distribution:
    if join.kind != "INNER" or not result.keys:
        return result
    keys = list(result.keys)
    for pair in _pairs(join):
        for at, known in enumerate(keys):
            if any(known & spellings(side, result.scheme) for side in pair):
                keys[at] = known | {side.sql for side in pair}
    return replace(result, keys=tuple(keys))
