"""What the master should know of a node's disk and link."""

import os
from pathlib import Path

import psutil

_SYS = Path("/sys")


def is_on_spinning_disk(directory: Path, sys_root: Path = _SYS) -> bool:
    device = directory.stat().st_dev
    block = (sys_root / f"dev/block/{os.major(device)}:{os.minor(device)}").resolve()
    disk = block.parent if (block / "partition").exists() else block
    # Loop devices and the disks of virtual machines claim to rotate, whatever is behind them.
    if disk.name.startswith(("loop", "vd", "xvd")):
        return False
    rotational = disk / "queue/rotational"
    return rotational.exists() and rotational.read_text().strip() == "1"


def link_mbit(host: str) -> float | None:
    """The speed of the interface that has the address `host`, if it states one."""
    speeds = {name: stats.speed for name, stats in psutil.net_if_stats().items()}
    for name, addresses in psutil.net_if_addrs().items():
        if any(address.address == host for address in addresses):
            return speeds.get(name) or None
    return None
