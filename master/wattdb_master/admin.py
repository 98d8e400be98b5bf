"""What an operator can ask of the master besides SQL. Each call and its answer are JSON."""

import json
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any, get_args

from wattdb_common.config import MasterConfig
from wattdb_common.errors import ForbiddenError, InvalidError, UnsupportedError
from wattdb_master.cluster import examination
from wattdb_master.cluster.cluster import Cluster
from wattdb_master.connections.tokens import TokenRole, Tokens
from wattdb_master.energy.messages import Pin

_FOR_EVERYONE = {"nodes", "web_port"}


def admin_actions(
    config: MasterConfig,
    cluster: Cluster,
    tokens: Tokens,
    local_directory: Path | None,
    web_port: int,
) -> dict[str, Callable[[bytes, TokenRole], bytes]]:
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

    def examine(name: str) -> dict[str, Any]:
        if name == "master":
            return examination.examine_master(config)
        return examination.examine_node(cluster.member(name))

    calls: dict[str, Callable[..., Any]] = {
        "nodes": cluster.node_rows,
        "web_port": lambda: web_port,
        "pin": pin,
        "forgive": cluster.forgive,
        "remove": cluster.remove,
        "configure": configure,
        "directory": directory,
        "examine": examine,
        "burn": lambda name, seconds: examination.burn(cluster.member(name), seconds),
        "tokens": lambda: [asdict(token) for token in tokens.all()],
        "create_token": tokens.create,
        "revoke_token": tokens.revoke,
    }
    return {f"wattdb.{name}": partial(_call, name, call) for name, call in calls.items()}


def _call(name: str, function: Callable[..., Any], body: bytes, role: TokenRole) -> bytes:
    if role != "admin" and name not in _FOR_EVERYONE:
        raise ForbiddenError(f"that needs an admin token, and this one is {role}")
    try:
        arguments = signature(function).bind(**json.loads(body))
    except (RecursionError, TypeError, ValueError) as error:
        raise InvalidError(f"a malformed administrative call: {error}") from None
    return json.dumps(function(**arguments.arguments), default=str).encode()
