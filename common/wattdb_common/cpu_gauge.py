"""This process's use of the CPU."""

import time

# Over less, a paced node would seem either stopped or flat out.
_PERIOD_S_MIN = 0.2


class CpuGauge:
    """Reads the process's CPU clock: psutil counts only in hundredths, and costs more to ask."""

    def __init__(self, cores: float) -> None:
        self.cores = cores
        self.used_s = 0.0
        """CPU seconds since the gauge was made, as of the last `sample`."""
        self.share = 0.0
        """Of `cores`, over the last period between samples."""
        self._first_cpu_s = time.process_time()
        self._period_start = (time.monotonic(), 0.0)

    def sample(self) -> None:
        now = time.monotonic()
        self.used_s = time.process_time() - self._first_cpu_s
        started_at, used_before_s = self._period_start
        if now - started_at >= _PERIOD_S_MIN:
            self.share = min(1.0, (self.used_s - used_before_s) / (now - started_at) / self.cores)
            self._period_start = (now, self.used_s)
