"""Choose the operators that are worth shipping rows to a processing node for."""

from dataclasses import dataclass

from wattdb_master.planner import tree
from wattdb_master.planner.estimate import SHIP_BYTE_S, Estimates
from wattdb_master.planner.tree import Operator

# No node is woken for less.
_WORK_S_MIN = 0.02
# Sender and receiver both pay for a byte.
_BYTE_S = 2 * SHIP_BYTE_S


@dataclass(frozen=True)
class Offload:
    operators: frozenset[Operator] = frozenset()
    work_s: float = 0.0
    size_bytes: float = 0.0
    """Of the rows that they take from the storage nodes."""

    @property
    def gain_s(self) -> float:
        return self.work_s - self.size_bytes * _BYTE_S


def offload_that_pays(root: Operator, estimates: Estimates) -> Offload:
    best: dict[Operator, Offload] = {}
    for operator in tree.operators(root):
        stay = Offload(size_bytes=estimates.size_bytes(operator))
        moved = _above(operator, [best[each] for each in operator.inputs], estimates)
        best[operator] = moved if operator.inputs and moved.gain_s > stay.gain_s else stay
    found = best[root]
    return found if found.gain_s > 0 and found.work_s > _WORK_S_MIN else Offload()


def offload_above_scans(root: Operator, estimates: Estimates) -> Offload:
    """All but the scans, with their filters and projections."""
    best: dict[Operator, Offload] = {}
    for operator in tree.operators(root):
        inputs = [best[each] for each in operator.inputs]
        at_the_data = isinstance(operator, tree.Scan) or (
            isinstance(operator, tree.Filter | tree.Project) and not inputs[0].operators
        )
        if at_the_data:
            best[operator] = Offload(size_bytes=estimates.size_bytes(operator))
        else:
            best[operator] = _above(operator, inputs, estimates)
    return best[root]


def _above(operator: Operator, inputs: list[Offload], estimates: Estimates) -> Offload:
    return Offload(
        frozenset([operator]).union(*(each.operators for each in inputs)),
        estimates.work_s(operator) + sum(each.work_s for each in inputs),
        sum(each.size_bytes for each in inputs),
    )
