"""UNION, INTERSECT, EXCEPT and DISTINCT."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wattdb_master.planner import tree
from wattdb_master.planner.distribute.options import (
    PASSING_SCHEME,
    Moves,
    Option,
    cheapest,
    covering,
)
from wattdb_master.planner.tree import Expression

Options = Sequence[Option]


def distinct_options(moves: Moves, distinct: tree.Distinct, options: Options) -> Iterator[Option]:
    thinned = list(options)
    for share in moves.here(options, "spread"):
        key_columns = {column for key in distinct.keys for column in key.columns}
        rows = moves.local_groups(key_columns, share.operator.rows)
        columns = share.operator.columns
        thinned.append(moves.step(distinct, [share], moves.spread, columns=columns, rows=rows))
    for option in moves.grouped(thinned, distinct.keys, "equal rows must meet"):
        kept = moves.step(distinct, [option], option.distribution)
        yield replace(kept, ordered=option.ordered)
    if {key.sql for key in distinct.keys}.issuperset(distinct.columns):
        for option in moves.here(options, "every"):
            yield moves.step(distinct, [option], moves.every)


def set_options(
    moves: Moves, operation: tree.SetOperation, sides: Sequence[Options]
) -> Iterator[Option]:
    reason = f"the sides of {operation.kind} must meet"
    appends = operation.kind == "UNION ALL"
    if not operation.kind.endswith("ALL"):
        sides = [moves.without_repeats(side) for side in sides]
    whole = [moves.to_one(side, reason) for side in sides]
    ordered = appends and any(each.ordered for each in whole)
    yield replace(moves.step(operation, whole, moves.one), ordered=ordered)
    if moves.nodes == 1 or ordered:
        return
    copies = [moves.here(side, "every") for side in sides]
    if all(copies):
        yield moves.step(operation, list(map(cheapest, copies)), moves.every)
    if appends and any(each.kind == "spread" for side in sides for each in side):
        yield moves.step(operation, [moves.to_spread(s, reason) for s in sides], moves.spread)

    columns = [list(map(Expression.of, side[0].operator.columns)) for side in sides]
    hashes: dict[tuple[str | None, tuple[int, ...]], None] = {}
    for side, own in zip(sides, columns, strict=True):
        for option in moves.here(side):
            if chosen := covering(option.distribution, own):
                hashes[option.distribution.scheme, tuple(chosen)] = None
    if not appends:
        hashes[PASSING_SCHEME, tuple(range(len(operation.columns)))] = None
    for scheme, positions in hashes:
        hashed = [
            moves.to_hashed(side, [own[at] for at in positions], reason, scheme)
            for side, own in zip(sides, columns, strict=True)
        ]
        keys = tuple(frozenset([operation.columns[at]]) for at in positions)
        yield moves.step(operation, hashed, replace(moves.spread, scheme=scheme, keys=keys))
