"""What this machine has to offer."""

import os


def usable_cores() -> int:
    return os.cpu_count() or 1


def usable_memory_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
