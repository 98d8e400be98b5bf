"""This process's use of the CPU."""

import time

import psutil

# The operating system counts CPU time in hundredths of a second, so shorter periods are noise.
_PERIOD_S_MIN = 0.2


class CpuGauge:
    def __init__(self, cores: float) -> None:
        self.cores = cores
        self.used_s = 0.0
        """CPU seconds since the gauge was made, as of the last `sample`."""
        self.share = 0.0
        """Of `cores`, over the last period between samples."""
        self._process = psutil.Process()
        self._first_cpu_s = self._cpu_s()
        self._period_start = (time.monotonic(), 0.0)

    def sample(self) -> None:
        now = time.monotonic()
        self.used_s = self._cpu_s() - self._first_cpu_s
        started_at, used_before_s = self._period_start
        if now - started_at >= _PERIOD_S_MIN:
            self.share = min(1.0, (self.used_s - used_before_s) / (now - started_at) / self.cores)
            self._period_start = (now, self.used_s)

    def _cpu_s(self) -> float:
        times = self._process.cpu_times()
        return times.user + times.system
