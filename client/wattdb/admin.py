"""Looking at and steering the nodes of a running cluster."""

import json
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlencode

from wattdb.actions import call_action
from wattdb.urls import parse_url
from wattdb_common.addresses import join_address
from wattdb_common.errors import NotFoundError


class Admin:
    def __init__(self, url: str) -> None:
        self._url = url

    def nodes(self) -> list[dict[str, Any]]:
        """The rows of sys.nodes. This wakes nothing."""
        return list(self._call("nodes"))

    def node(self, name: str) -> dict[str, Any]:
        rows = {row["name"]: row for row in self.nodes()}
        if name not in rows:
            raise NotFoundError(f"no node is named {name!r}: the cluster has {', '.join(rows)}")
        return rows[name]

    def web_url(self, host: str | None = None) -> str:
        """The dashboard's address, with this token."""
        master = parse_url(self._url)
        address = join_address(host or master.host, self._call("web_port"))
        scheme = "https" if master.encrypted else "http"
        return f"{scheme}://{address}/?{urlencode({'token': master.token})}"

    def pin(self, name: str, pin: Literal["awake", "asleep", "auto"], wait: bool = True) -> None:
        """Keep a node awake or asleep, or hand it back to the policy. Pins outlive a restart."""
        self._call("pin", name=name, pin=pin, wait=wait)

    def forgive(self, name: str) -> None:
        """Let a board that once failed to wake be put to sleep again."""
        self._call("forgive", name=name)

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

    def examine(self, name: str) -> dict[str, Any]:
        """The versions, clock, link and disks of the master, or of a node that is awake."""
        return dict(self._call("examine", name=name))

    def burn(self, name: str, seconds: float) -> None:
        """Keep every thread of an awake node busy."""
        self._call("burn", name=name, seconds=seconds)

    def tokens(self) -> list[dict[str, Any]]:
        return list(self._call("tokens"))

    def create_token(self, name: str, role: Literal["admin", "read-write", "read-only"]) -> str:
        """Returns the secret, which cannot be had again."""
        return str(self._call("create_token", name=name, role=role))

    def revoke_token(self, name: str) -> None:
        self._call("revoke_token", name=name)

    def _call(self, action: str, **arguments: Any) -> Any:
        body = json.dumps(arguments, default=str).encode()
        return json.loads(call_action(self._url, f"wattdb.{action}", body))
