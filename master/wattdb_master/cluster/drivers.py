"""Ways to wake a node from outside. A node always suspends itself."""

import socket
from typing import Protocol

from wattdb_common.addresses import address_family, split_address
from wattdb_common.errors import UnavailableError
from wattdb_common.wake_on_lan import magic_packet
from wattdb_master.cluster.registry import NodeRecord


class PowerDriver(Protocol):
    def wake(self, node: NodeRecord) -> None:
        """Send the signal, without waiting for the node. Harmless when repeated."""


class WakeOnLan:
    """Sends the magic packet to the address that the node's card gave, and never broadcasts."""

    def wake(self, node: NodeRecord) -> None:
        host, port = split_address(node.wake_address)
        try:
            with socket.socket(address_family(host), socket.SOCK_DGRAM) as sender:
                sender.sendto(magic_packet(bytes.fromhex(node.mac)), (host, port))
        except OSError as error:
            raise UnavailableError(f"cannot send Wake-on-LAN: {error.strerror}") from None
