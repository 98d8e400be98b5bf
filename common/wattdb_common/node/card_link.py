"""The node's end of the socket that it shares with its network card. One JSON object a line."""

import contextlib
import json
import socket
import threading
from collections.abc import Callable


class CardLink:
    def __init__(self, descriptor: int, on_card_gone: Callable[[], None]) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.set_inheritable(False)
        self._on_card_gone = on_card_gone
        self._resumed = threading.Event()
        threading.Thread(target=self._listen, name="card", daemon=True).start()

    def report_started(self) -> None:
        self._send(event="started")

    def report_profile(self, wake_s: float, powers_off: bool) -> None:
        self._send(event="profile", wake_s=wake_s, powers_off=powers_off)

    def suspend(self) -> None:
        """Returns after the wake, or never if the board powers off."""
        self._resumed.clear()
        self._send(event="suspend")
        self._resumed.wait()

    def _send(self, **message: object) -> None:
        self._socket.sendall(json.dumps(message).encode() + b"\n")

    def _listen(self) -> None:
        with contextlib.suppress(ConnectionError):
            while self._socket.recv(1):
                self._resumed.set()
        self._on_card_gone()
