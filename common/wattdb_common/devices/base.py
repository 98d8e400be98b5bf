"""What every switch and every meter can do. A device that fails raises UnavailableError."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar, Protocol

from wattdb_common.errors import UnavailableError


class Switch(Protocol):
    def is_on(self) -> bool: ...

    def turn(self, on: bool) -> None:
        """Harmless when repeated."""


@dataclass(frozen=True)
class Reading:
    """A meter gives its power, or a count of energy, or both."""

    watts: float | None = None
    joules: float | None = None
    wraps_at_joules: float | None = None


class Meter(Protocol):
    sees: ClassVar[str]

    @property
    def kind(self) -> str: ...

    def read(self) -> Reading: ...


@contextmanager
def understanding(device: str) -> Iterator[None]:
    """For a block that takes a device's answer apart."""
    try:
        yield
    except ValueError, LookupError, TypeError, AttributeError:
        raise UnavailableError(f"{device} gave an answer that WattDB cannot read") from None


def run_command(command: Sequence[str], timeout_s: float) -> str:
    """What it prints. An error names only the program, as the arguments may hold a password."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout_s,
        )
    except subprocess.TimeoutExpired:
        raise UnavailableError(f"{command[0]} did not end within {timeout_s:g} s") from None
    except OSError as error:
        raise UnavailableError(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        said = "".join(f": {line[:200]}" for line in done.stderr.strip().splitlines()[-1:])
        raise UnavailableError(f"{command[0]} ended with status {done.returncode}{said}")
    return done.stdout
