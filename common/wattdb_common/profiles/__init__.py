"""Power profiles: what a kind of board draws, and how long it takes to suspend and wake.

The network card's tiny process imports this module, so it stays within the standard library.
"""

import math
import tomllib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from wattdb_common.errors import InvalidError, NotFoundError

_BUILT_IN = Path(__file__).parent
_NOTES = {"sources", "assumed"}


@dataclass(frozen=True, slots=True)
class Profile:
    """One kind of board. Waking and suspending draw peak power."""

    name: str
    idle_w: float
    peak_w: float
    asleep_w: float
    wake_s: float
    suspend_s: float
    switch_w: float
    powers_off: bool = False
    """Sleep ends the node's process, so it wakes with a cold buffer."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type is float and not (type(value) in (int, float) and 0 <= value < math.inf):
                raise InvalidError(
                    f"profile {self.name}: {field.name} must be a number from 0 up, not {value!r}"
                )
        if not isinstance(self.powers_off, bool):
            raise InvalidError(f"profile {self.name}: powers_off must be true or false")
        if not self.asleep_w <= self.idle_w <= self.peak_w or self.peak_w == 0:
            raise InvalidError(
                f"profile {self.name}: expected asleep_w <= idle_w <= peak_w, and peak_w above 0"
            )


def profile_names() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.toml"))


def load_profile(name_or_path: str | Path) -> Profile:
    """Read a built-in profile by its name, or any profile from a TOML file."""
    built_in = name_or_path in profile_names()
    path = _BUILT_IN / f"{name_or_path}.toml" if built_in else Path(name_or_path)
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise NotFoundError(
            f"no profile '{name_or_path}': give one of {', '.join(profile_names())}, or a TOML file"
        ) from None
    except (OSError, ValueError) as error:
        raise InvalidError(f"cannot read profile {path}: {error}") from None

    values: dict[str, Any] = {"name": path.stem, "powers_off": False, **written}
    keys = {field.name for field in fields(Profile)}
    if unknown := sorted(values.keys() - keys - _NOTES):
        raise InvalidError(f"profile {path} has an unknown key: {', '.join(unknown)}")
    if missing := sorted(keys - values.keys()):
        raise InvalidError(f"profile {path} lacks {', '.join(missing)}")
    return Profile(**{key: values[key] for key in keys})
