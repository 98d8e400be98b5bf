"""What this machine, or the container on it, has to offer."""

import psutil


def usable_cores() -> int:
    return psutil.cpu_count() or 1


def usable_memory_bytes() -> int:
    return psutil.virtual_memory().total
