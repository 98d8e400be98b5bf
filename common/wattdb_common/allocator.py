"""How a process that moves many rows gets and gives back its buffers."""

import ctypes
import platform

import pyarrow as pa

_SMALL_PROCESS_BYTES = 1_000_000_000
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
# Large buffers go back to the system at once.
_THRIFTY = {_M_MMAP_THRESHOLD: 2**18}
# Buffers are used again. Faulting in new pages for each message costs as much as sending it.
_QUICK = {_M_MMAP_THRESHOLD: 2**24, _M_TRIM_THRESHOLD: 2**25, _M_ARENA_MAX: 2}


def tune_allocator(process_bytes: int) -> None:
    # Arrow's own allocator keeps freed memory for each thread that has used it.
    pa.set_memory_pool(pa.system_memory_pool())
    if platform.libc_ver()[0] == "glibc":
        for option in (_THRIFTY if process_bytes < _SMALL_PROCESS_BYTES else _QUICK).items():
            ctypes.CDLL(None).mallopt(*option)
