"""A tiny parent process that plays a node's network card, where the node is not a whole board.

It freezes the node when the node suspends itself, or ends it if the profile powers off, and brings
it back the profile's wake time after a Wake-on-LAN packet. A node that crashed wakes likewise.
"""

import contextlib
import ctypes
import json
import select
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace
from typing import Any

from wattdb_common.addresses import claim_port
from wattdb_common.config import NodeConfig
from wattdb_common.errors import UnsupportedError, WattError
from wattdb_common.launch import (
    EXIT_REFUSED,
    environment_with,
    launch_arguments,
    module_command,
    print_error,
    stop_signals,
)
from wattdb_common.node.pacing import Pacer
from wattdb_common.wake_on_lan import imitation_mac, magic_packet

_SHUT_DOWN_S = 3
_PR_SET_PDEATHSIG = 1


class NodeProcess:
    """One run of the node, from power-on to its end."""

    def __init__(self, config: NodeConfig) -> None:
        self.link, far_end = socket.socketpair()
        self.started_at = time.monotonic()
        self.frozen = False
        self.pacer: Pacer | None = None
        self._unread = b""
        with far_end:
            self.process = subprocess.Popen(
                module_command(f"wattdb_{config.role}"),
                env=environment_with(config, far_end.fileno()),
                stdin=subprocess.DEVNULL,
                pass_fds=[far_end.fileno()],
                process_group=0,
                preexec_fn=_die_with_parent if sys.platform == "linux" else None,
            )

    def read_messages(self) -> list[bytes] | None:
        """None once the process has ended."""
        try:
            received = self.link.recv(4096)
        except ConnectionError:
            return None
        *lines, self._unread = (self._unread + received).split(b"\n")
        return lines if received else None

    def freeze(self) -> None:
        self.frozen = True
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.frozen = False
        with contextlib.suppress(ConnectionError):
            self.link.send(b"\n")
        self.process.send_signal(signal.SIGCONT)

    def end(self) -> int:
        """The node shuts down when its link closes."""
        if self.pacer:
            self.pacer.close()
        self.link.close()
        self.process.send_signal(signal.SIGCONT)
        try:
            self.process.wait(_SHUT_DOWN_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
        return self.process.wait()


class Card:
    def __init__(self, config: NodeConfig) -> None:
        if config.pace_cores and sys.platform != "linux":
            raise UnsupportedError("pacing needs Linux")
        self._listener = claim_port(config.host, config.wake_port, socket.SOCK_DGRAM)
        self._config = replace(config, wake_port=self._listener.getsockname()[1])
        self._packet = magic_packet(imitation_mac(config.token, config.name))
        self._node: NodeProcess | None = None
        self._boot_s: float | None = None
        self._wake_s = 0.0
        self._powers_off = False
        self._wake_at: float | None = time.monotonic()

    def run(self, supervised: bool) -> int:
        """Until a signal, the node's refusal to run or, if `supervised`, the end of stdin."""
        signals, signal_sink = socket.socketpair()
        signal_sink.setblocking(False)
        signal.set_wakeup_fd(signal_sink.fileno())
        stopping = stop_signals()
        for number in (*stopping, signal.SIGALRM):
            signal.signal(number, lambda *_: None)
        sources: list[Any] = [signals, self._listener, *([sys.stdin] if supervised else [])]
        try:
            while True:
                links = [self._node.link] if self._node else []
                readable, _, _ = select.select([*sources, *links], [], [], self._timeout_s())
                caught = set(signals.recv(4096)) if signals in readable else set()
                if sys.stdin in readable or caught & stopping:
                    return 0
                if links and links[0] in readable and (status := self._hear_node()) is not None:
                    return status
                if self._listener in readable:
                    self._hear_network()
                self._wake_if_due()
                if pacer := self._running_pacer():
                    with contextlib.suppress(OSError):  # It died, as its link is about to say.
                        pacer.step()
        finally:
            self._power_off()
            self._note_state("down")

    def _running_pacer(self) -> Pacer | None:
        return self._node.pacer if self._node and not self._node.frozen else None

    def _timeout_s(self) -> float | None:
        pacer = self._running_pacer()
        due = pacer.resume_at if pacer else self._wake_at
        return None if due is None else max(0, due - time.monotonic())

    def _hear_node(self) -> int | None:
        """Act on what the node says. Returns an exit status if the card should end too."""
        node = self._node
        assert node is not None
        lines = node.read_messages()
        if lines is None:
            status = self._power_off()
            self._note_state("down")
            if status == EXIT_REFUSED:
                return status
            if self._boot_s is None:
                print_error(f"{self._config.name} ended with status {status} as it started")
                return 1
            return None
        for message in map(json.loads, lines):
            match message["event"]:
                case "started":
                    self._boot_s = time.monotonic() - node.started_at
                    self._note_state("joining")
                case "profile":
                    self._wake_s, self._powers_off = message["wake_s"], message["powers_off"]
                    self._note_state("awake")
                    if self._config.pace_cores and not node.pacer:
                        with contextlib.suppress(ProcessLookupError):
                            node.pacer = Pacer(node.process.pid, self._config.pace_cores)
                case "suspend":
                    self._note_state("asleep")
                    if self._powers_off:
                        self._power_off()
                    else:
                        node.freeze()
        return None

    def _note_state(self, state: str) -> None:
        """For a container's health check, which must not wake the node, nor cost as much."""
        if self._boot_s is not None:
            with contextlib.suppress(OSError):
                (self._config.data_dir / "state").write_text(state + "\n")

    def _hear_network(self) -> None:
        packet = self._listener.recv(2048)
        stopped = self._node is None or self._node.frozen
        if stopped and self._wake_at is None and self._packet in packet:
            # The profile's wake time includes the boot.
            boot_s = 0.0 if self._node else self._boot_s or 0.0
            self._wake_at = time.monotonic() + self._wake_s - boot_s

    def _wake_if_due(self) -> None:
        if self._wake_at is None or time.monotonic() < self._wake_at:
            return
        self._wake_at = None
        if self._node:
            self._node.thaw()
        else:
            self._node = NodeProcess(self._config)

    def _power_off(self) -> int | None:
        node, self._node = self._node, None
        return node.end() if node else None


def _die_with_parent() -> None:
    # A frozen node could not notice by itself that its card has been killed.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def main() -> None:
    config, supervised = launch_arguments()
    try:
        sys.exit(Card(config).run(supervised))
    except WattError as error:
        print_error(error)
        sys.exit(EXIT_REFUSED)


if __name__ == "__main__":
    main()
