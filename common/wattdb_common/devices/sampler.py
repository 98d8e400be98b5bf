"""Turns a meter's readings, of whichever sort, into power and a count of energy that only grows."""

import math
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from wattdb_common.devices.base import Meter, Reading
from wattdb_common.errors import UnavailableError

PERIOD_S = 2.0

# After a longer gap the board may have slept, or a counter have wrapped twice.
_GAP_S_MAX = 20.0
# A counter that seems to have wrapped at more than this has been reset.
_WATTS_MAX = 2000.0


@dataclass(frozen=True)
class Sample:
    meter: str
    run: str = ""
    """Names an unbroken series of readings. Empty if there is no figure."""
    watts: float = 0.0
    joules: float = 0.0
    """Since the run began."""
    error: str = ""


class Sampler:
    """Thread-safe."""

    def __init__(self, meter: Meter, clock: Callable[[], float] = time.monotonic) -> None:
        self.latest = Sample(meter.kind)
        self._meter = meter
        self._clock = clock
        self._lock = threading.Lock()
        self._last: tuple[float, Reading] | None = None

    def start(self, stop: threading.Event, on_sample: Callable[[Sample], object]) -> None:
        def keep_sampling() -> None:
            while not stop.is_set():
                on_sample(self.sample())
                stop.wait(PERIOD_S)

        threading.Thread(target=keep_sampling, name="meter", daemon=True).start()

    def break_run(self) -> None:
        """The board has slept, unseen by the meter and by the clock."""
        with self._lock:
            self._last, self.latest = None, Sample(self._meter.kind)

    def sample(self) -> Sample:
        with self._lock:
            try:
                reading = self._meter.read()
                if not all(0 <= (value or 0) < math.inf for value in vars(reading).values()):
                    raise UnavailableError("it gave an impossible figure")
            except UnavailableError as error:
                self._last, self.latest = None, Sample(self._meter.kind, error=str(error))
            else:
                now = self._clock()
                self.latest = self._follow(reading, now)
                self._last = (now, reading)
            return self.latest

    def _follow(self, reading: Reading, now: float) -> Sample:
        kind = self._meter.kind
        if self._last and 0 < (elapsed_s := now - self._last[0]) <= _GAP_S_MAX:
            joules = _joules_between(self._last[1], reading, elapsed_s)
            if joules is not None:
                watts = joules / elapsed_s if reading.watts is None else reading.watts
                if self.latest.run:
                    return Sample(kind, self.latest.run, watts, self.latest.joules + joules)
                return Sample(kind, os.urandom(4).hex(), watts)
        if reading.watts is None:
            return Sample(kind)
        return Sample(kind, os.urandom(4).hex(), reading.watts)


def _joules_between(before: Reading, after: Reading, elapsed_s: float) -> float | None:
    """None if the counter has been reset."""
    if before.joules is None or after.joules is None:
        return ((before.watts or 0) + (after.watts or 0)) / 2 * elapsed_s
    if after.joules >= before.joules:
        return after.joules - before.joules
    wrapped_joules = after.joules + (after.wraps_at_joules or 0) - before.joules
    return wrapped_joules if 0 <= wrapped_joules <= _WATTS_MAX * elapsed_s else None
