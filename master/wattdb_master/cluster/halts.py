"""Cutting a board's power, but never before its halt has finished.

A halted board cannot say so. It counts as halted once it has agreed to halt, its kernel has then
answered nothing for `halt_wait`, and its meter, if it has one, shows the draw of a halted board.
A node that merely falls silent never has its power cut.
"""

import socket
import time
from collections.abc import Callable
from dataclasses import replace

from wattdb_common.addresses import split_address
from wattdb_common.errors import UnavailableError
from wattdb_master.cluster.loop import ControlLoop
from wattdb_master.cluster.members import Member, Visit
from wattdb_master.cluster.registry import NodeRecord

HALT_S_MAX = 600.0

_KNOCK_S = 0.5


class Halts:
    def __init__(self, loop: ControlLoop, store: Callable[[Member, NodeRecord], None]) -> None:
        self._loop = loop
        self._store = store

    def begin(self, member: Member, visit: Visit) -> None:
        """It is stored, for a halted board starts only if its power is first cut."""
        with self._loop.lock:
            # Unless it has given up and registered again already.
            if member.visit in (None, visit):
                self._store(member, replace(member.record, halting_at=visit.address))

    def finish(self, member: Member) -> None:
        """Returns once the power is cut, or at once if no halt is under way."""
        with member.switching:
            switch = member.board.switch
            if switch and self._wait_for_halt(member):
                switch.turn(on=False)
                time.sleep(member.POWER_OFF_S)
                with self._loop.lock:
                    self._store(member, replace(member.record, halting_at=""))

    def _wait_for_halt(self, member: Member) -> bool:
        """False if the node is running again."""
        started_at = answered_at = time.monotonic()
        while address := member.record.halting_at:
            if self._loop.closed or time.monotonic() - started_at > HALT_S_MAX:
                raise UnavailableError("its halt has not finished, so its power stays on")
            if _kernel_answers(address):
                answered_at = time.monotonic()
            elif time.monotonic() - answered_at >= member.board.halt_wait_s and _is_cold(member):
                return bool(member.record.halting_at)
            time.sleep(_KNOCK_S)
        return False


def _kernel_answers(address: str) -> bool:
    """A running kernel refuses a connection long after the node's process has ended."""
    try:
        socket.create_connection(split_address(address), _KNOCK_S).close()
    except ConnectionRefusedError:
        return True
    except OSError:
        return False
    return True


def _is_cold(member: Member) -> bool:
    board = member.board
    if board.meter is None or board.halted_below_w is None:
        return True
    return (board.meter.read().watts or 0) < board.halted_below_w
