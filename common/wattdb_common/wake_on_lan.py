"""The magic packet: six bytes of 0xFF, then a network card's MAC address sixteen times."""

import hashlib


def magic_packet(mac: bytes) -> bytes:
    return b"\xff" * 6 + mac * 16


def imitation_mac(token: str, node: str) -> bytes:
    """A locally administered address for an imitated card, which outsiders cannot guess."""
    return b"\x02" + hashlib.sha256(f"{token} {node}".encode()).digest()[:5]
