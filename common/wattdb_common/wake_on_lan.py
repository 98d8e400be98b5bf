"""The magic packet: six bytes of 0xFF, then a network card's MAC address sixteen times."""

import hashlib

DISCARD_PORT = 9
"""The customary one. A real card takes the packet on any port."""


def magic_packet(mac: bytes) -> bytes:
    return b"\xff" * 6 + mac * 16


def imitation_mac(token: str, node: str) -> bytes:
    """A locally administered address for an imitated card, which outsiders cannot guess."""
    return b"\x02" + hashlib.sha256(f"{token} {node}".encode()).digest()[:5]
