"""Looking at and steering the nodes of a running cluster."""

import json
from pathlib import Path
from typing import Any, Literal

from wattdb.actions import call_action


class Admin:
    def __init__(self, url: str) -> None:
        self._url = url

    def nodes(self) -> list[dict[str, Any]]:
        """The rows of sys.nodes. This wakes nothing."""
        return list(self._call("nodes"))

    def pin(self, name: str, pin: Literal["awake", "asleep", "auto"], wait: bool = True) -> None:
        """Keep a node awake or asleep, or hand it back to the policy. Pins outlive a restart."""
        self._call("pin", name=name, pin=pin, wait=wait)

    def remove(self, name: str) -> None:
        """Move the node's data elsewhere, and drop it from the cluster for good."""
        self._call("remove", name=name)

    def configure(self, **changes: Any) -> dict[str, Any]:
        """Change fields of the EnergyConfig until the master restarts. Returns the old fields.

        Naming a `policy`, even the present one, starts it afresh.
        """
        return dict(self._call("configure", changes=changes))

    def local_directory(self) -> Path:
        """Where `wattdb up` keeps this cluster, on the master's machine."""
        return Path(self._call("directory"))

    def _call(self, action: str, **arguments: Any) -> Any:
        body = json.dumps(arguments, default=str).encode()
        return json.loads(call_action(self._url, f"wattdb.{action}", body))
