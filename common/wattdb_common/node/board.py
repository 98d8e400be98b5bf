"""How a node that has a whole board to itself goes to sleep."""

import logging
import os
import signal
import time

from wattdb_common.config import NodeConfig
from wattdb_common.devices.base import run_command
from wattdb_common.errors import UnavailableError

log = logging.getLogger(__name__)

# How long the system may take to act on the command.
_PATIENCE_S = {"suspend": 20.0, "halt": 120.0}
_LOOK_S = 0.05


class Board:
    """Takes the place of the imitated network card. Make and use it on the main thread."""

    def __init__(self, config: NodeConfig) -> None:
        self._config = config
        self._thawed = False
        signal.signal(signal.SIGCONT, self._note_thaw)

    def report_started(self) -> None:
        pass

    def report_profile(self, wake_s: float, powers_off: bool) -> None:
        pass

    def suspend(self) -> None:
        """Returns after the wake, or if the board does not sleep. A halt ends the process."""
        sleep, patience_s = self._config.sleep, _PATIENCE_S[self._config.sleep]
        # A board that never wakes must have lost nothing.
        os.sync()
        self._thawed, slept_before_s = False, _slept_s()
        try:
            run_command(self._config.sleep_command, patience_s)
        except UnavailableError as error:
            if not self._thawed:
                log.error("cannot %s: %s", sleep, error)
            return
        # systemctl returns before the system has acted.
        deadline = time.monotonic() + patience_s
        while not self._thawed and _slept_s() < slept_before_s + 0.1:
            if time.monotonic() > deadline and not self._thawed:
                log.error("the board did not %s within %g s of sleep_command", sleep, patience_s)
                return
            time.sleep(_LOOK_S)

    def _note_thaw(self, *_: object) -> None:
        """A command may stop just the processes, which no clock tells of."""
        self._thawed = True


def _slept_s() -> float:
    """Since boot. Neither clock jumps when the time is set."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic()
