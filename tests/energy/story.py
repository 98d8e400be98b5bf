"""A governor, a clock and nodes that do as they are told, for tests that read as stories."""

import math
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import count
from random import Random

from wattdb_bench.simulator.agenda import Agenda
from wattdb_common.profiles import load_profile
from wattdb_master.energy import messages
from wattdb_master.energy.controls import Controls
from wattdb_master.energy.governor import Governor
from wattdb_master.energy.messages import Demand, NodeSpec
from wattdb_master.energy.policies import load_policy

A_MONDAY = datetime(2024, 1, 1)
HOUR_S = 3600


def node(name, profile="atom", **more):
    """Names that start with p are processing nodes."""
    role = "processing" if name.startswith("p") else "storage"
    return NodeSpec(name, role, load_profile(profile), **more)


def needs(*holders):
    """needs("s1 s2", "s3") asks for s3, and for one of s1 and s2."""
    return frozenset(frozenset(names.split()) for names in holders)


@dataclass
class Ticket:
    job: int
    submitted_s: float
    takes_s: float
    started_s: float | None = None
    ended_s: float | None = None
    nodes: tuple[str, ...] = ()
    refusal: str | None = None

    @property
    def latency_s(self):
        return math.inf if self.ended_s is None else self.ended_s - self.submitted_s


class Story:
    """Every node starts awake. A query takes its work over the number of nodes that it gets."""

    def __init__(self, *nodes, policy="adaptive", **controls):
        self.specs = {s.name: s for s in (node(n) if isinstance(n, str) else n for n in nodes)}
        self.deaf = set()
        """Nodes that hear no wake signal."""
        self.wake_s = {name: spec.profile.wake_s for name, spec in self.specs.items()}
        self.transitions, self.warnings = [], []
        self._policy = load_policy(policy) if isinstance(policy, str) else policy
        self._controls = Controls(**controls)
        self._agenda = Agenda(self.tell)
        self._running = set(self.specs)
        self._booting = set()
        self._tickets = {}
        self._jobs = count()
        self._masters = count(1)
        self.start_master()

    @property
    def now(self):
        return self._agenda.now

    @property
    def states(self):
        return " ".join(each.state for each in self.governor.nodes.values())

    @property
    def awake(self):
        return [name for name, each in self.governor.nodes.items() if each.state == "awake"]

    @property
    def wakes(self):
        return {name: each.wakes for name, each in self.governor.nodes.items()}

    def start_master(self):
        master, epoch = load_profile("atom"), next(self._masters) << 32
        self.governor = Governor(self._policy, self._controls, master, epoch)
        self.tell(messages.ClockRead(A_MONDAY))
        for spec in self.specs.values():
            self.tell(messages.NodeJoined(spec))
        self.wait(0)

    def wait(self, seconds):
        until_s = self.now + seconds
        while self._agenda.run_next(self.governor, until_s):
            pass
        self._agenda.now = until_s
        return self

    def query(self, work_s=1.0, on=None, takes_s=None, **demand):
        ticket = self._ticket(work_s if takes_s is None else takes_s)
        everywhere = needs(" ".join(n for n, s in self.specs.items() if s.role == "storage"))
        self.tell(messages.QuerySubmitted(ticket.job, Demand(on or everywhere, work_s, **demand)))
        return ticket

    def load(self, per_s, seconds, **query):
        """Poisson arrivals."""
        random, until_s, tickets = Random(1), self.now + seconds, []
        while self.wait(random.expovariate(per_s)).now < until_s:
            tickets.append(self.query(**query))
        return tickets

    def hold(self, on, wake=True):
        ticket = self._ticket(math.inf)
        self.tell(messages.HoldRequested(ticket.job, on, wake))
        return ticket

    def release(self, ticket, now=None):
        ticket.ended_s = self.now
        cpu_s = ticket.takes_s if ticket.takes_s < math.inf else None
        self.tell(messages.JobReleased(ticket.job, cpu_s))

    def pin(self, name, pin):
        self.tell(messages.NodePinned(name, pin))

    def tell(self, event, now=None):
        for command in self.governor.step(event, self.now):
            match command:
                case messages.Grant():
                    self._start(self._tickets[command.job], command)
                case messages.Refuse():
                    self._tickets[command.job].refusal = command.reason
                case messages.Transition():
                    self.transitions.append(command)
                case messages.Warn():
                    self.warnings.append(command.message)
                case _:
                    self._obey(command)

    def _ticket(self, takes_s):
        job = next(self._jobs)
        self._tickets[job] = Ticket(job, self.now, takes_s)
        return self._tickets[job]

    def _start(self, ticket, grant):
        ticket.started_s, ticket.nodes = self.now, grant.storage + grant.processing
        assert self._running.issuperset(ticket.nodes)
        if ticket.takes_s < math.inf:
            self._later(ticket.takes_s / len(ticket.nodes), partial(self.release, ticket))

    def _obey(self, command):
        name = command.node
        ready = partial(self.tell, messages.NodeReady(name, command.epoch))

        def come_up(_):
            self._booting.remove(name)
            self._running.add(name)
            ready()

        if isinstance(command, messages.Suspend):
            assert not [t for t in self._tickets.values() if name in t.nodes and t.ended_s is None]
            self._running.discard(name)
            asleep = messages.NodeAsleep(name, command.epoch)
            self._later(self.specs[name].profile.suspend_s, partial(self.tell, asleep))
        elif name in self._running:
            self._later(0, ready)
        elif isinstance(command, messages.Wake) and name not in self.deaf | self._booting:
            self._booting.add(name)
            self._later(self.wake_s[name], come_up)

    def _later(self, seconds, then):
        self._agenda.at(self.now + seconds, then)


def asleep(*nodes, **options):
    """A cluster that has idled for an hour."""
    return Story(*nodes, **options).wait(HOUR_S)
