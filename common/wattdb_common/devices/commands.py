"""Switches that are worked by a program on the master."""

from dataclasses import dataclass, field
from typing import Literal

from wattdb_common.devices.base import run_command

_COMMAND = {"min_length": 1}


@dataclass(frozen=True, kw_only=True)
class Commands:
    """The user's own programs, each a list of words that no shell reads."""

    kind: Literal["commands"] = "commands"
    on: tuple[str, ...] = field(repr=False, metadata=_COMMAND)
    off: tuple[str, ...] = field(default=(), repr=False)
    check: tuple[str, ...] = field(default=(), repr=False)
    """Fails if `on` would not work."""
    timeout_s: float = field(default=10, metadata={"gt": 0})

    def is_on(self) -> bool:
        if self.check:
            run_command(self.check, self.timeout_s)
        return True

    def turn(self, on: bool) -> None:
        if command := self.on if on else self.off:
            run_command(command, self.timeout_s)


@dataclass(frozen=True, kw_only=True)
class Gpio:
    """A line of a Raspberry Pi master that holds a relay, or a Pi 4's GLOBAL_EN.

    Unlike gpioset, pinctrl leaves the line as it is when it exits, and when the master does.
    """

    kind: Literal["gpio"] = "gpio"
    line: int = field(metadata={"ge": 0, "le": 53})
    off_level: Literal["low", "high"] = "low"
    open_drain: bool = False
    """On lets the line float, and does not drive it."""
    timeout_s: float = field(default=5, metadata={"gt": 0})

    def is_on(self) -> bool:
        # As in " 17: op -- pd | lo // GPIO17 = output".
        settings, _, level = self._pinctrl("get").partition("|")
        driven = "op" in settings.split()
        return not (driven and level.split()[:1] == [self.off_level[:2]])

    def turn(self, on: bool) -> None:
        if on and self.open_drain:
            self._pinctrl("set", "ip", "pn")
        else:
            self._pinctrl("set", "op", "dh" if on == (self.off_level == "low") else "dl")

    def _pinctrl(self, verb: str, *settings: str) -> str:
        return run_command(["pinctrl", verb, str(self.line), *settings], self.timeout_s)
