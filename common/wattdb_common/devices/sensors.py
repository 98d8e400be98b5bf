"""Meters on the board itself. They cannot see it asleep."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

from wattdb_common.devices.base import Reading, run_command, understanding
from wattdb_common.errors import UnavailableError

_RAIL = re.compile(r"(\w+)_([AV]) \w+\(\d+\)=([\d.]+)[AV]")


@dataclass(frozen=True, kw_only=True)
class Rapl:
    kind: Literal["rapl"] = "rapl"
    path: Path = Path("/sys/class/powercap/intel-rapl:0")

    sees: ClassVar[str] = "the CPU package only, and not while it sleeps"

    def read(self) -> Reading:
        return Reading(
            joules=_millionths(self.path / "energy_uj"),
            wraps_at_joules=_millionths(self.path / "max_energy_range_uj"),
        )


@dataclass(frozen=True, kw_only=True)
class Hwmon:
    kind: Literal["hwmon"] = "hwmon"
    chip: str
    """As in the file `name`, such as ina226. The numbers of hwmon change from boot to boot."""
    input: int = field(default=1, metadata={"ge": 1})
    path: Path = Path("/sys/class/hwmon")

    sees: ClassVar[str] = "only the rail through its shunt, and not while the board sleeps"

    def read(self) -> Reading:
        chips = [name.parent for name in self.path.glob("*/name") if _text(name) == self.chip]
        if len(chips) != 1:
            raise UnavailableError(f"{self.path} has {len(chips)} chips named {self.chip}, not one")
        return Reading(watts=_millionths(chips[0] / f"power{self.input}_input"))


@dataclass(frozen=True, kw_only=True)
class Pmic:
    """The power management chip of a Raspberry Pi 5."""

    kind: Literal["pmic"] = "pmic"
    timeout_s: float = field(default=3, metadata={"gt": 0})

    sees: ClassVar[str] = "the Pi's own rails: not USB, NVMe, HATs, its own losses or sleep"

    def read(self) -> Reading:
        output = run_command(["vcgencmd", "pmic_read_adc"], self.timeout_s)
        with understanding("vcgencmd"):
            values = {(rail, unit): float(value) for rail, unit, value in _RAIL.findall(output)}
            watts = [
                amps * values[rail, "V"] for (rail, unit), amps in values.items() if unit == "A"
            ]
        if not watts:
            raise UnavailableError("vcgencmd lists no rails: only a Raspberry Pi 5 has them")
        return Reading(watts=sum(watts))


def _millionths(path: Path) -> float:
    with understanding(str(path)):
        return int(_text(path)) / 1e6


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError as error:
        raise UnavailableError(f"cannot read {path}: {error.strerror}") from None
