"""Ways to wake a node from outside. A node always suspends or halts itself."""

import socket
from dataclasses import dataclass
from typing import ClassVar, Protocol

from wattdb_common.addresses import address_family, split_address
from wattdb_common.config import BoardConfig
from wattdb_common.devices.base import Switch
from wattdb_common.devices.commands import Commands
from wattdb_common.errors import UnavailableError
from wattdb_common.wake_on_lan import magic_packet
from wattdb_master.cluster.registry import NodeRecord


class PowerDriver(Protocol):
    repeat_s: ClassVar[float]

    def check(self) -> None:
        """While the node runs: raise if a wake would not work."""

    def wake(self) -> None:
        """Send the signal, without waiting for the node. Harmless when repeated."""


@dataclass(frozen=True)
class WakeOnLan:
    """To a board's broadcast address, or to the port of an imitated card."""

    address: str
    mac: str

    repeat_s: ClassVar[float] = 0.25

    def check(self) -> None:
        self._send(b"")

    def wake(self) -> None:
        self._send(magic_packet(bytes.fromhex(self.mac)))

    def _send(self, packet: bytes) -> None:
        host, port = split_address(self.address)
        try:
            with socket.socket(address_family(host), socket.SOCK_DGRAM) as sender:
                sender.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
                sender.connect((host, port))
                if packet:
                    sender.send(packet)
        except OSError as error:
            raise UnavailableError(f"cannot send Wake-on-LAN: {error.strerror}") from None


@dataclass(frozen=True)
class PowerOn:
    switch: Switch

    repeat_s: ClassVar[float] = 5.0

    def check(self) -> None:
        if not self.switch.is_on():
            raise UnavailableError("its switch is off while it runs, so it is another board's")
        # Being allowed to read does not show that it may be switched. A user's command could be
        # the press of a button.
        if not isinstance(self.switch, Commands):
            self.switch.turn(on=True)

    def wake(self) -> None:
        self.switch.turn(on=True)


def driver_for(node: NodeRecord, board: BoardConfig) -> PowerDriver:
    """Raises, saying what to mend, if the node has no way to wake."""
    table = f"[boards.{node.name}] in the master's configuration"
    if node.sleep == "never":
        raise UnavailableError('its configuration says sleep = "never"')
    if node.sleep == "halt":
        if board.switch is None:
            raise UnavailableError(f"it halts, and {table} has no switch to start it again")
        return PowerOn(board.switch)
    if node.sleep == "suspend" and isinstance(board.switch, Commands):
        return PowerOn(board.switch)
    if not (node.mac and node.wake_address):
        raise UnavailableError("Wake-on-LAN needs its interface to have IPv4 and a MAC address")
    return WakeOnLan(node.wake_address, node.mac)
