"""What the master should know of a node's disks and link."""

import ipaddress
import os
import socket
from dataclasses import dataclass
from pathlib import Path

import psutil

from wattdb_common.addresses import split_address

_SYS = Path("/sys")


@dataclass(frozen=True)
class Interface:
    link_mbit: float | None = None
    mac: str = ""
    broadcast: str = ""


def medium_of(directory: Path, sys_root: Path = _SYS) -> str:
    """`spinning`, `memory card` or `memory`. Empty for an SSD, and if there is no telling."""
    device = directory.stat().st_dev
    block = (sys_root / f"dev/block/{os.major(device)}:{os.minor(device)}").resolve()
    disk = block.parent if (block / "partition").exists() else block
    if disk.name.startswith("mmcblk"):
        return "memory card"
    # Loop devices and the disks of virtual machines claim to rotate, whatever is behind them.
    if disk.name.startswith(("loop", "vd", "xvd")):
        return ""
    if (rotational := disk / "queue/rotational").exists():
        return "spinning" if rotational.read_text().strip() == "1" else ""
    mounts = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    real = directory.resolve()
    file_system = next((mounts[path] for path in (real, *real.parents) if path in mounts), "")
    return "memory" if file_system == "tmpfs" else ""


def reachable_host(host: str, master: str) -> str:
    """The host that a node listens on or, if that is all of them, the one facing the master."""
    if host not in ("0.0.0.0", "::"):
        return host
    wanted = socket.AF_INET if host == "0.0.0.0" else socket.AF_UNSPEC
    family, *_, address = socket.getaddrinfo(*split_address(master), wanted)[0]
    with socket.socket(family, socket.SOCK_DGRAM) as route:
        route.connect(address)
        return str(route.getsockname()[0])


def interface_with(host: str) -> Interface:
    """What the interface that has this address says of itself."""
    for name, addresses in psutil.net_if_addrs().items():
        if own := next((address for address in addresses if address.address == host), None):
            stats = psutil.net_if_stats().get(name)
            mac = next((a.address for a in addresses if a.family == psutil.AF_LINK), "")
            broadcast = ""
            if own.family == socket.AF_INET:
                network = ipaddress.ip_interface(f"{host}/{own.netmask}").network
                broadcast = host if network.is_loopback else str(network.broadcast_address)
            speed = stats.speed if stats and 0 < stats.speed != 65535 else None
            return Interface(speed, mac if mac.strip("0:") else "", broadcast)
    return Interface()
