"""Where and when a benchmark ran."""

import platform
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version

from wattdb_common.machine import usable_cores, usable_memory_bytes


@dataclass(frozen=True)
class Environment:
    time: str
    machine: str
    cores: int
    memory_bytes: int
    python: str
    wattdb: str
    duckdb: str


def describe_environment() -> Environment:
    return Environment(
        time=datetime.now().astimezone().isoformat(timespec="seconds"),
        machine=f"{platform.system()} {platform.machine()}",
        cores=usable_cores(),
        memory_bytes=usable_memory_bytes(),
        python=platform.python_version(),
        wattdb=version("wattdb"),
        duckdb=version("duckdb"),
    )
