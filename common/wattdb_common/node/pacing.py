"""Holds a process to a share of a core, without root, so that nodes on one host add up fairly."""

import ctypes
import os
import signal
import time

# The kernel looks at CPU timers once a tick, which is 1 to 4 ms on most systems.
_QUANTUM_S = 0.003


class Pacer:
    """Stops a child process whenever it has used more CPU time than its pace has earned.

    A timer on the child's CPU clock sends this process SIGALRM after each quantum, so an idle child
    costs nothing. Call `step` on that signal, and at `resume_at`. Needs Linux.
    """

    def __init__(self, pid: int, cores: float) -> None:
        self.resume_at: float | None = None
        self._pid = pid
        self._cores = cores
        self._credit_s = 0.0
        self._libc = ctypes.CDLL("librt.so.1", use_errno=True)
        self._timer = ctypes.c_void_p()
        clock = ctypes.c_int()
        if code := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
            raise OSError(code, os.strerror(code))
        if self._libc.timer_create(clock, None, ctypes.byref(self._timer)):
            raise OSError(ctypes.get_errno(), "cannot watch the node's CPU time")
        self._clock = clock.value
        self._settled_at = time.monotonic()
        self._settled_cpu_s = time.clock_gettime(self._clock)
        quantum_ns = round(_QUANTUM_S * 1e9)
        every_quantum = (ctypes.c_long * 4)(0, quantum_ns, 0, quantum_ns)
        self._libc.timer_settime(self._timer, 0, every_quantum, None)

    def step(self) -> None:
        now = time.monotonic()
        if self.resume_at is not None:
            if now >= self.resume_at:
                self.resume_at = None
                os.kill(self._pid, signal.SIGCONT)
            return
        cpu_s = time.clock_gettime(self._clock)
        earned_s = self._cores * (now - self._settled_at)
        # Idle time is not saved up: a slow board is slow for a short query too.
        self._credit_s = min(self._credit_s + earned_s, _QUANTUM_S) - (cpu_s - self._settled_cpu_s)
        self._settled_at, self._settled_cpu_s = now, cpu_s
        if self._credit_s < 0:
            os.kill(self._pid, signal.SIGSTOP)
            self.resume_at = now - self._credit_s / self._cores

    def close(self) -> None:
        self._libc.timer_delete(self._timer)
