"""Puts what a meter has measured into the accounts of the machines that it covers."""

from collections.abc import Sequence

from wattdb_common.devices.sampler import Sample
from wattdb_master.cluster.accounts import Account


class Metering:
    """One meter. Several machines share its figures as the model would. Not thread-safe."""

    def __init__(self, label: str = "{}") -> None:
        self._label = label
        self._last = Sample("")

    def hear(self, sample: Sample, accounts: Sequence[Account]) -> None:
        last, self._last = self._last, sample
        unbroken = sample.run and sample.run == last.run
        if unbroken and sample.joules < last.joules:  # Overtaken on its way.
            self._last = last
            return
        if unbroken and sample == last:
            return
        by_energy = _shares([account.unmeasured_joules for account in accounts])
        by_power = _shares([account.modelled_w for account in accounts])
        for account, energy, power in zip(accounts, by_energy, by_power, strict=True):
            if unbroken:
                account.measure((sample.joules - last.joules) * energy)
            else:
                account.stop_measuring()
            account.measured_w = sample.watts * power if sample.run else None
            failure = f" failed: {sample.error}" if sample.error else ""
            account.meter = self._label.format(sample.meter) + failure

    def lose(self, account: Account) -> None:
        """The meter is out of reach, with its node."""
        self._last = Sample("")
        account.stop_measuring()


def _shares(weights: list[float]) -> list[float]:
    total = sum(weights)
    return [weight / total if total else 1 / len(weights) for weight in weights]
