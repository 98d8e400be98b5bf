"""A plan as text: the fragments, where each runs, and why each exchange is there."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from wattdb_master.catalog.reading import ROW_ID_COLUMN
from wattdb_master.planner import tree
from wattdb_master.planner.constants import Constants
from wattdb_master.planner.cut import Fragment
from wattdb_master.planner.tree import Expression, Operator

_DETAIL_CHARACTERS_MAX = 110
_NOISE = re.compile(r'"system"\.main\.|(?<=")([^"#]*)#\d+((?: \w+)*)(?=")')
_CONSTANT = re.compile(r"CAST\(('[^']*'|-?\d[\d.]*) AS [A-Z ]+(?:\(\d+, \d+\))?\)")
_SPLITS = {
    "whole": "",
    "buckets": ", divided by shard",
    "rows": ", divided by rows",
    "segments": ", divided by segment",
}


@dataclass(frozen=True)
class Outline:
    fragments: list[tuple[Fragment, Sequence[str]]]
    """Each with its nodes."""
    segments: dict[int, tuple[int, int]]
    """For each scan, how many segments it reads, and how many its table has."""
    constants: Constants


def plan_text(outline: Outline, measured: Callable[[Fragment, str], str] | None = None) -> str:
    lines = []
    for fragment, nodes in reversed(outline.fragments):
        lines.append(
            f"Fragment {fragment.number} on {', '.join(nodes)}: {_destination(outline, fragment)}"
        )
        if measured:
            lines += [f"  * {node}: {measured(fragment, node)}" for node in nodes]
        lines += _operators(outline, fragment, fragment.top, 1, set())
    return "\n".join(lines)


def _destination(outline: Outline, fragment: Fragment) -> str:
    readers = " and ".join(str(reader.number) for reader in fragment.readers)
    if not (exchange := fragment.exchange):
        if readers:
            return f"a CTE, kept for fragments {readers}"
        return "the result" if fragment.alone else "the result, which the master gathers"
    keys = f" on {_shown(outline, exchange.keys)}" if exchange.keys else ""
    return f"{exchange.kind}{keys} to fragment {readers}, because {exchange.reason}"


def _operators(
    outline: Outline, fragment: Fragment, operator: Operator, depth: int, shown: set[Operator]
) -> Iterator[str]:
    while _does_nothing(operator):
        operator = operator.input
    source = fragment.inputs.get(operator)
    label = f"Rows of fragment {source.number}" if source else _label(outline, operator)
    yield f"{'  ' * depth}{label}  (~{operator.rows:,.0f} rows)"
    if not source and operator not in shown:
        if isinstance(operator, tree.Shared):
            shown.add(operator)
        for each in operator.inputs:
            yield from _operators(outline, fragment, each, depth + 1, shown)


def _does_nothing(operator: Operator) -> bool:
    if isinstance(operator, tree.Project):
        return all(each.is_column for each in operator.expressions())
    return isinstance(operator, tree.Filter) and not operator.conditions


def _label(outline: Outline, operator: Operator) -> str:
    detail = _shown(outline, operator.expressions())
    match operator:
        case tree.Scan():
            read, held = outline.segments[operator.number]
            named = (each for each in operator.sources.values() if each is not ROW_ID_COLUMN)
            columns = ", ".join(column.name for column in named)
            table = f"{operator.table.label}({columns})"
            return f"Scan {table}, {read} of {held} segments{_SPLITS[operator.split]}"
        case tree.Join():
            kind = ("as-of " if operator.as_of else "") + operator.kind.lower()
            return f"Join, {kind}" + (f", on {detail}" if detail else "")
        case tree.Sort(limit=int(limit)):
            return f"Top {limit} by {detail}" if detail else f"Limit {limit}"
        case tree.SetOperation():
            return operator.kind.capitalize()
        case tree.Shared():
            return "CTE, computed once"
        case tree.Opaque():
            return f"Whole on one node: {operator.reason}" if operator.inputs else "Constants"
        case tree.Own():
            return "Keep this node's share" + (
                f" by {_shown(outline, operator.keys)}" if operator.keys else ""
            )
    return f"{type(operator).__name__} {detail}".rstrip()


def _shown(outline: Outline, expressions: Sequence[Expression]) -> str:
    text = outline.constants.fill(", ".join(expression.sql for expression in expressions))
    text = _CONSTANT.sub(r"\1", text)
    text = " ".join(_NOISE.sub(r"\1\2", text).replace('"', "").split())
    return text if len(text) <= _DETAIL_CHARACTERS_MAX else f"{text[:_DETAIL_CHARACTERS_MAX]}..."
