"""Power switches and meters. Each is a dataclass that a TOML table describes by its `kind`.

Every process reads a configuration, so these modules import their libraries only on first use.
"""

from typing import get_args

from wattdb_common.devices.commands import Commands, Gpio
from wattdb_common.devices.http import Shelly, Tasmota, TuringPi
from wattdb_common.devices.poe import PoePort
from wattdb_common.devices.sensors import Hwmon, Pmic, Rapl

AnySwitch = Shelly | Tasmota | TuringPi | PoePort | Gpio | Commands
AnyMeter = Shelly | Tasmota | Rapl | Hwmon | Pmic
Plug = Shelly | Tasmota

METERS: dict[str, type[AnyMeter]] = {meter.kind: meter for meter in get_args(AnyMeter)}
