"""From the configuration to the governor's controls."""

from wattdb_common.config import EnergyConfig
from wattdb_master.energy.controls import Controls, MinimumAwake


def controls_of(energy: EnergyConfig) -> Controls:
    rules = [
        MinimumAwake(energy.min_awake_storage, "storage"),
        MinimumAwake(energy.min_awake_processing, "processing"),
    ]
    for hours in energy.schedule:
        rules += [
            MinimumAwake(hours.storage, "storage", hours.days, hours.start, hours.end),
            MinimumAwake(hours.processing, "processing", hours.days, hours.start, hours.end),
        ]
    return Controls(
        latency_target_s=energy.latency_target_s,
        power_cap_w=energy.power_cap_w,
        minimum_awake=tuple(rule for rule in rules if rule.nodes),
        wakes_per_hour=energy.wakes_per_hour,
        spinning_disk_wakes_per_hour=energy.spinning_disk_wakes_per_hour,
    )
