"""What an operator can ask of the master besides SQL. Each call and its answer are JSON."""

import json
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any, get_args

from wattdb_common.errors import InvalidError, UnsupportedError
from wattdb_master.cluster.cluster import Cluster
from wattdb_master.energy.messages import Pin


def admin_actions(
    cluster: Cluster, local_directory: Path | None
) -> dict[str, Callable[[bytes], bytes]]:
    """Flight actions by name. `local_directory` is where `wattdb up` keeps this cluster."""

    def pin(name: str, pin: Pin, wait: bool) -> None:
        if pin not in get_args(Pin):
            raise InvalidError(f"a pin is one of {', '.join(get_args(Pin))}, not {pin!r}")
        cluster.pin(name, pin, wait=wait)

    def configure(changes: dict[str, Any]) -> dict[str, Any]:
        replaced = asdict(cluster.energy)
        if changes:
            # The validator is large, and most masters never need it.
            from wattdb_common.config_file import check_energy

            cluster.configure(check_energy(replaced | changes), restart_policy="policy" in changes)
        return replaced

    def directory() -> Path:
        if local_directory is None:
            raise UnsupportedError("`wattdb up` did not start this cluster: stop its services")
        return local_directory

    calls: dict[str, Callable[..., Any]] = {
        "nodes": cluster.node_rows,
        "pin": pin,
        "remove": cluster.remove,
        "configure": configure,
        "directory": directory,
    }
    return {f"wattdb.{name}": partial(_call, function) for name, function in calls.items()}


def _call(function: Callable[..., Any], body: bytes) -> bytes:
    try:
        arguments = signature(function).bind(**json.loads(body))
    except (TypeError, ValueError) as error:
        raise InvalidError(f"a malformed administrative call: {error}") from None
    return json.dumps(function(**arguments.arguments), default=str).encode()
