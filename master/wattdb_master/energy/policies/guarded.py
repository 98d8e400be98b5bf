"""Keeps a faulty policy from ending the control loop."""

import math

from wattdb_master.energy.messages import Command, Warn
from wattdb_master.energy.policies.base import Decision, Policy
from wattdb_master.energy.pool import Pool
from wattdb_master.scheduler.job import Job

_RETRY_S = 10.0


class Guarded(Policy):
    """While `decide` fails, every node is kept awake: the safe side for queries."""

    def __init__(self, policy: Policy, commands: list[Command]) -> None:
        self._policy = policy
        self._commands = commands
        self._warned_s = -math.inf
        self.react_s = policy.react_s
        self.frugal = policy.frugal

    def decide(self, pool: Pool, now: float) -> Decision:
        try:
            decision = self._policy.decide(pool, now)
            if not isinstance(decision, Decision):
                raise TypeError(f"decide returned {decision!r}, not a Decision")
            # Sums of its fields fail here, and not in the controller, if one is not a number.
            decision.wake_to, decision.keep = math.ceil(decision.wake_to), math.ceil(decision.keep)
            times_s = decision.review_s + decision.idle_s + decision.linger_s
            if math.isnan(times_s + decision.keep_cores):
                raise ValueError(f"a field of {decision} is not a number")
            self.react_s = float(self._policy.react_s)
        except Exception as error:
            self._warn(error, now)
            return Decision(len(pool.nodes), len(pool.nodes), "the policy failed", now + _RETRY_S)
        return decision

    def observe(self, job: Job, work_s: float, now: float) -> None:
        try:
            self._policy.observe(job, work_s, now)
        except Exception as error:
            self._warn(error, now)

    def ended(self, job: Job, pool: Pool, now: float) -> None:
        try:
            self._policy.ended(job, pool, now)
        except Exception as error:
            self._warn(error, now)

    def wake_at_s(self, job: Job, wake_s: float, run_s: float) -> float:
        try:
            wake_at_s = self._policy.wake_at_s(job, wake_s, run_s)
            return min(wake_at_s, job.submitted_s + job.patience_s)
        except Exception as error:
            self._warn(error, job.submitted_s)
            return job.submitted_s

    def _warn(self, error: Exception, now: float) -> None:
        if now >= self._warned_s + _RETRY_S:
            self._warned_s = now
            name = type(self._policy).__name__
            self._commands.append(Warn(f"policy {name} failed: {type(error).__name__}: {error}"))
