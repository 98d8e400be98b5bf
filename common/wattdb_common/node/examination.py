"""What a node does for `wattdb doctor`."""

import time
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

import duckdb
import psutil

from wattdb_common.node import hardware
from wattdb_common.proto import control_pb2

BURN_S_MAX = 300.0

_BUSY_QUERY = "SELECT count(DISTINCT hash(n) % 50000), sum(sqrt(n)) FROM range(1000000) r(n)"


def examine(
    host: str, data_dir: Path, swap_dir: Path, swap_quota_bytes: int
) -> control_pb2.Examination:
    return control_pb2.Examination(
        wattdb_version=metadata.version("wattdb"),
        duckdb_version=duckdb.__version__,
        link_mbit=hardware.interface_with(host).link_mbit,
        data=_disk(data_dir),
        swap=_disk(swap_dir),
        swap_quota_bytes=swap_quota_bytes,
        unix_time_s=time.time(),
    )


def burn(threads: int, seconds: float) -> None:
    """With queries, since their draw is the peak that matters."""
    deadline = time.monotonic() + min(seconds, BURN_S_MAX)

    def keep_busy(_: int) -> None:
        with duckdb.connect(config={"threads": 1, "enable_external_access": False}) as database:
            while time.monotonic() < deadline:
                database.execute(_BUSY_QUERY).fetchall()

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(keep_busy, range(threads)))


def _disk(directory: Path) -> control_pb2.Disk:
    usage = psutil.disk_usage(str(directory))
    return control_pb2.Disk(
        path=str(directory),
        total_bytes=usage.total,
        free_bytes=usage.free,
        medium=hardware.medium_of(directory),
    )
