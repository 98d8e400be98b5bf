"""The cluster-wide power cap, kept by counting every running board at its peak."""

import math
from collections.abc import Collection, Mapping

from wattdb_common.profiles import Profile
from wattdb_master.energy.messages import State
from wattdb_master.energy.node import Node

_STOPPED = (State.ASLEEP, State.DOWN)
_LEAVING = (State.DRAINING, State.SUSPENDING)


class PowerCap:
    """A node that is down counts as stopped, so that another can take its place."""

    def __init__(self, master: Profile, nodes: Mapping[str, Node]) -> None:
        self.limit_w = math.inf
        self._base_w = master.peak_w + master.switch_w
        self._nodes = nodes

    @staticmethod
    def running_w(node: Node) -> float:
        return node.spec.profile.peak_w - node.spec.profile.asleep_w

    def extra_w(self, node: Node) -> float:
        """What waking the node would add."""
        return self.running_w(node) if node.state in _STOPPED else 0.0

    def excess_w(self) -> float:
        if self.limit_w == math.inf:
            return -math.inf
        return self._excess_w([n for n in self._nodes.values() if n.state not in _STOPPED])

    def leaving_w(self) -> float:
        """What the drains and suspends under way will save."""
        return sum(self.running_w(n) for n in self._nodes.values() if n.state in _LEAVING)

    def allows(self, node: Node) -> bool:
        return self.excess_w() + self.extra_w(node) <= 0

    def could_run(self, nodes: set[Node]) -> bool:
        """Whether these would fit once every other node that can sleep did."""
        sleepless = {
            node
            for node in self._nodes.values()
            if not node.spec.can_wake and node.state is not State.DOWN
        }
        return self._excess_w(nodes | sleepless) <= 0

    def _excess_w(self, running: Collection[Node]) -> float:
        asleep_w = sum(node.spec.profile.asleep_w for node in self._nodes.values())
        return self._base_w + asleep_w + sum(map(self.running_w, running)) - self.limit_w
