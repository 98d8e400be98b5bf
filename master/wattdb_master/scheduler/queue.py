"""The queries that have the nodes they need awake, and wait for room on them."""

from bisect import bisect_left, insort

from wattdb_master.scheduler.job import Job

STRETCH = 100.0
"""A query is due once it has waited this many times its own run time, or its target is at stake."""


class Queue:
    """Ordered by a turn that is fixed on arrival: short queries go first, yet none starves."""

    def __init__(self) -> None:
        self.by_turn: list[tuple[float, int, Job]] = []
        self.by_size: list[tuple[float, int, Job]] = []

    def add(self, job: Job) -> None:
        insort(self.by_turn, (job.turn_s, job.id, job))
        insort(self.by_size, (job.work_s, job.id, job))

    def put_back_if_late(self, job: Job, run_s: float, now: float) -> bool:
        """In an overload, a query that has missed its target gives way to those that still can.

        It does so once, and by no more than its target.
        """
        deadline_s = job.submitted_s + job.patience_s
        if job.target_s is None or now + run_s / 2 < deadline_s or job.turn_s > deadline_s:
            return False
        self.discard(job)
        job.turn_s = deadline_s + job.target_s
        self.add(job)
        return True

    def discard(self, job: Job) -> None:
        index = bisect_left(self.by_turn, (job.turn_s, job.id))
        if index < len(self.by_turn) and self.by_turn[index][2] is job:
            del self.by_turn[index]
            del self.by_size[bisect_left(self.by_size, (job.work_s, job.id))]


def turn_s(job: Job, run_s: float) -> float:
    return job.submitted_s + max(min(STRETCH * run_s, job.patience_s - run_s), 0.0)
