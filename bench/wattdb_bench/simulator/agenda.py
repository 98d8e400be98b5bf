"""The simulated clock."""

from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count

from wattdb_master.energy.governor import Governor
from wattdb_master.energy.messages import Event, Tick

Then = Callable[[float], None]
_TICK = Tick()


class Agenda:
    """Calls each action at its time, and sends the governor the ticks that it asks for."""

    def __init__(self, send: Callable[[Event, float], None]) -> None:
        self.now = 0.0
        self._send = send
        self._actions: list[tuple[float, int, Then]] = []
        self._order = count()

    def at(self, time_s: float, then: Then) -> None:
        heappush(self._actions, (time_s, next(self._order), then))

    def run_next(self, governor: Governor, until_s: float) -> bool:
        """False if nothing is due by `until_s`."""
        actions, tick_s = self._actions, governor.next_tick_s
        if actions and actions[0][0] <= tick_s:
            if actions[0][0] > until_s:
                return False
            self.now, _, then = heappop(actions)
            then(self.now)
        elif tick_s < until_s:
            self.now = tick_s
            self._send(_TICK, tick_s)
        else:
            return False
        return True
