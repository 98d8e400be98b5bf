"""What queries really cost, learnt from those that have run."""

from collections.abc import Hashable

from wattdb_master.energy.messages import Demand

SHAPES_MAX = 4096
_WORK_S_MIN = 1e-4

SEND_CPU_S_PER_BYTE = 1.5e-9
RECEIVE_CPU_S_PER_BYTE = 1e-9
_OFFLOAD_WORK_S_MIN = 0.02


class Costs:
    """Learns by how much the planner's estimate is off, for each shape and over all of them.

    A ratio, unlike a time, stays right when a table grows.
    """

    def __init__(self) -> None:
        self._ratios: dict[Hashable, float] = {}
        self._usual_ratio = 1.0

    def expect_s(self, demand: Demand) -> float:
        work_s = max(demand.work_s, _WORK_S_MIN)
        if demand.shape is None:
            return work_s
        return work_s * self._ratios.get(demand.shape, self._usual_ratio)

    def learn(self, demand: Demand, cpu_s: float) -> None:
        if demand.shape is None:
            return
        ratio = max(cpu_s, _WORK_S_MIN) / max(demand.work_s, _WORK_S_MIN)
        known = self._ratios.pop(demand.shape, None)
        if known is None:
            # Geometric, so that one wild estimate cannot spoil those of all new shapes.
            self._usual_ratio *= min(max(ratio / self._usual_ratio, 0.1), 10.0) ** 0.1
        self._ratios[demand.shape] = ratio if known is None else known + 0.3 * (ratio - known)
        if len(self._ratios) > SHAPES_MAX:
            del self._ratios[next(iter(self._ratios))]


def split_work(demand: Demand, work_s: float) -> tuple[float, float]:
    """The CPU seconds on storage and on processing nodes if the query used both, with shipping."""
    moved_s = work_s * min(demand.offload_work_s / max(demand.work_s, _WORK_S_MIN), 1.0)
    return (
        work_s - moved_s + demand.offload_bytes * SEND_CPU_S_PER_BYTE,
        moved_s + demand.offload_bytes * RECEIVE_CPU_S_PER_BYTE,
    )


def worth_shipping(work_s: float, storage_s: float, wire_s: float, cores: float) -> bool:
    """Whether a storage node sheds a third of the work, and more time than the link takes."""
    relief_s = work_s - storage_s
    return relief_s >= max(work_s / 3, _OFFLOAD_WORK_S_MIN, wire_s * cores)
