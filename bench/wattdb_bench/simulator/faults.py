"""Drives the real governor through lost, late and repeated messages, and through crashes.

Throughout, no node may be suspended with work on it, and a grant must name ready nodes that cover
what the job needs. Then the faults stop: every job must end, every node must be able to serve
again, and idle nodes must sleep and stay asleep.
"""

from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import count
from random import Random

from wattdb_bench.simulator.agenda import Agenda
from wattdb_bench.simulator.faulty_node import HEARTBEAT_S, FaultyNode, Network
from wattdb_common.config import Role
from wattdb_common.errors import WattError
from wattdb_common.profiles import load_profile, profile_names
from wattdb_master.energy import messages
from wattdb_master.energy.controls import Controls
from wattdb_master.energy.governor import Governor
from wattdb_master.energy.messages import Demand, Event, Grant, Needs, NodeSpec, Pin, State
from wattdb_master.energy.policies import POLICY_NAMES, load_policy

FAULTY_S = 300.0
HEALING_S = 3600.0
_STRAGGLERS_S = 120.0
"""By then the last late message has come, and the last slow wake or suspend has ended."""
_PROFILES = [load_profile(name) for name in profile_names()]
_PINS: list[Pin] = ["auto", "awake", "asleep"]


class ViolationError(WattError):
    """The governor broke a rule."""


def check_seed(seed: int) -> None:
    _Trial(seed).run()


class _Trial:
    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._random = random = Random(seed)
        self._agenda = Agenda(self._send)
        self._network = Network(self._agenda, random, random.choice([0.0, 0.03, 0.1, 0.3]))
        self._profile = random.choice(_PROFILES)
        roles: dict[Role, int] = {
            "storage": random.randint(1, 4),
            "processing": random.randint(0, 2),
        }
        specs = [self._spec(f"{role}-{n}", role) for role in roles for n in range(roles[role])]
        self._nodes = {s.name: FaultyNode(s, self._network, self._send, self._fail) for s in specs}
        self._storage = [spec.name for spec in specs if spec.role == "storage"]
        self._policy = random.choice([*POLICY_NAMES, "adaptive", "adaptive"])
        cap_w = self._profile.peak_w * random.uniform(2.0, 5.0) + self._profile.switch_w
        self._controls = Controls(
            random.choice([None, None, 2.0, 10.0, 60.0]), random.choice([None, None, None, cap_w])
        )
        self._pins: dict[str, Pin] = {}
        self._job_ids = count()
        self._waiting: dict[int, Demand] = {}
        self._granted: set[int] = set()
        self._refused: list[str] = []
        self._changed_s = 0.0
        self._ticks_s: deque[float] = deque(maxlen=100)
        self._starts = 0
        self._start_master(0.0)

    def run(self) -> None:
        random, agenda = self._random, self._agenda
        for _ in range(random.randint(1, 8)):
            start_s, gap_s = random.uniform(0, FAULTY_S - 40), random.choice([0.01, 0.5, 4.0])
            for number in range(random.randint(1, 10)):
                agenda.at(start_s + number * gap_s, self._request)
        for _ in range(random.randint(0, 8)):
            agenda.at(random.uniform(0, FAULTY_S), self._upset)
        agenda.at(0.0, self._beat)
        self._run_for(FAULTY_S)

        self._network.trouble = 0.0
        for name, node in self._nodes.items():
            node.restart(agenda.now)
            self._send(messages.NodeJoined(node.spec), agenda.now)
            self._pin(name, "auto", agenda.now)
        self._await("every job ends", lambda: not self._waiting and not self._granted)
        self._controls = Controls(self._controls.latency_target_s)
        self._governor.configure(self._controls, None, agenda.now)
        self._run_for(_STRAGGLERS_S)
        self._await("no node stays down", self._is_truthful)

        self._refused.clear()
        every_node = frozenset(frozenset([name]) for name in self._storage)
        self._submit(Demand(every_node, 1.0), agenda.now)
        self._await("a last query ends", lambda: not self._waiting and not self._granted)
        if self._refused:
            self._fail(f"a query was refused after the faults: {self._refused[0]}")
        self._await("idle nodes sleep, and stay asleep", self._is_at_rest)

    def _spec(self, name: str, role: Role) -> NodeSpec:
        random = self._random
        profile = random.choice(_PROFILES) if random.random() < 0.15 else self._profile
        cores = random.choice([0.25, 1.0, 1.0, 4.0])
        return NodeSpec(name, role, profile, cores, can_wake=random.random() > 0.1)

    def _start_master(self, now: float) -> None:
        for job in [*self._waiting, *self._granted]:
            self._forget(job)
        self._starts += 1
        self._governor = Governor(
            load_policy(self._policy), self._controls, self._profile, self._starts << 32
        )
        for name, node in self._nodes.items():
            self._send(messages.NodeJoined(node.spec), now)
            self._pin(name, self._pins.get(name, "auto"), now)

    def _upset(self, now: float) -> None:
        random = self._random
        name, node = random.choice(list(self._nodes.items()))
        match random.choice(["crash", "crash", "restart", "pin", "pin", "false alarm", "leave"]):
            case "crash":
                node.crash()
                for job in sorted(node.jobs):
                    self._release(job, now)
                self._agenda.at(now + random.uniform(0, 100), node.restart)
            case "restart":
                self._start_master(now)
            case "pin":
                self._pin(name, random.choice(_PINS), now)
            case "false alarm":
                self._send(messages.NodeLost(name, "a call to it failed"), now)
            case "leave":
                for job in sorted(node.jobs):
                    self._release(job, now)
                self._send(messages.NodeLeft(name), now)

    def _pin(self, name: str, pin: Pin, now: float) -> None:
        self._pins[name] = pin
        self._send(messages.NodePinned(name, pin), now)

    def _beat(self, now: float) -> None:
        for name, node in self._nodes.items():
            node.beat()
            believed = self._governor.nodes.get(name)
            if believed and believed.state is State.AWAKE and node.state is not State.AWAKE:
                self._send(messages.NodeLost(name, "its heartbeats stopped"), now)
        self._agenda.at(now + HEARTBEAT_S, self._beat)

    def _needs(self) -> Needs:
        random, names = self._random, self._storage
        sets = [random.sample(names, random.randint(1, len(names))) for _ in range(2)]
        return frozenset(map(frozenset, random.choice([[names], [[n] for n in names], sets, []])))

    def _request(self, now: float) -> None:
        random = self._random
        if random.random() < 0.2:
            job, needs = next(self._job_ids), self._needs()
            self._waiting[job] = Demand(needs, 1.0)
            self._send(messages.HoldRequested(job, needs, random.random() < 0.7), now)
            return
        work_s = random.choice([0.001, 0.1, 1.0, 1.0, 10.0])
        demand = Demand(
            self._needs(),
            work_s,
            offload_work_s=random.choice([0.0, 0.9 * work_s]),
            placement=random.choice(["auto", "auto", "auto", "storage", "processing"]),
            memory_bytes=random.choice([0, 2**30, 2**33]),
            splittable=random.random() < 0.5,
            latency_target_s=random.choice([None, None, None, 5.0, 120.0]),
        )
        job = self._submit(demand, now)
        if random.random() < 0.1:
            self._agenda.at(now + random.uniform(0, 5), partial(self._release, job))

    def _submit(self, demand: Demand, now: float) -> int:
        job = next(self._job_ids)
        self._waiting[job] = demand
        self._send(messages.QuerySubmitted(job, demand), now)
        return job

    def _release(self, job: int, now: float) -> None:
        self._forget(job)
        self._send(messages.JobReleased(job, self._random.choice([None, 0.5])), now)

    def _forget(self, job: int) -> None:
        self._waiting.pop(job, None)
        self._granted.discard(job)
        for node in self._nodes.values():
            node.jobs.discard(job)

    def _send(self, event: Event, now: float) -> None:
        if isinstance(event, messages.Tick):
            self._ticks_s.append(now)
            if len(self._ticks_s) == self._ticks_s.maxlen and now < self._ticks_s[0] + 1.0:
                self._fail("the control loop spins")
        for command in self._governor.step(event, now):
            match command:
                case Grant():
                    self._start(command, now)
                case messages.Refuse():
                    self._answer(command.job)
                    self._refused.append(command.reason)
                case messages.Transition():
                    self._changed_s = now
                case messages.Warn():
                    self._fail(command.message)
                case _:
                    self._nodes[command.node].command(command)

    def _answer(self, job: int) -> Demand:
        if job not in self._waiting:
            self._fail(f"job {job} was answered, but is not waiting")
        return self._waiting.pop(job)

    def _start(self, grant: Grant, now: float) -> None:
        demand = self._answer(grant.job)
        if any(holders.isdisjoint(grant.storage) for holders in demand.needs):
            self._fail(f"{grant} skips a shard")
        if demand.placement != "auto" and bool(grant.processing) != (demand.placement != "storage"):
            self._fail(f"{grant} ignores the placement {demand.placement}")
        for name in (*grant.storage, *grant.processing):
            node = self._nodes[name]
            if node.state is not State.AWAKE and not node.crashed:
                self._fail(f"{grant} came while {name} was {node.state}")
            if node.state is State.AWAKE:
                node.jobs.add(grant.job)
        self._granted.add(grant.job)
        slow_client = self._network.trouble and self._random.random() < 0.05
        takes_s = 150.0 if slow_client else demand.work_s * self._random.uniform(0.3, 3.0)
        self._agenda.at(now + takes_s, partial(self._release, grant.job))

    def _is_truthful(self) -> bool:
        believed = self._governor.nodes
        return all(
            believed[name].state is node.state and node.state in (State.AWAKE, State.ASLEEP)
            for name, node in self._nodes.items()
        )

    def _is_at_rest(self) -> bool:
        if self._agenda.now < self._changed_s + 30.0 or not self._is_truthful():
            return False
        running = [node.spec for node in self._nodes.values() if node.state is not State.ASLEEP]
        if self._policy == "static":
            return len(running) == len(self._nodes)
        # These keep a node of each role, as does a target that no wake could meet.
        spare = self._policy in ("threshold", "hpa") or self._controls.latency_target_s is not None
        roles = [spec.role for spec in running if spec.can_wake]
        return all(roles.count(role) <= spare for role in roles)

    def _await(self, what: str, is_done: Callable[[], bool]) -> None:
        deadline_s = self._agenda.now + HEALING_S
        while not is_done():
            if self._agenda.now > deadline_s:
                self._fail(f"an hour without faults was not enough to see that {what}")
            self._run_for(5.0)

    def _run_for(self, seconds: float) -> None:
        until_s = self._agenda.now + seconds
        while self._agenda.run_next(self._governor, until_s):
            pass
        self._agenda.now = until_s

    def _fail(self, what: str) -> None:
        raise ViolationError(f"seed {self._seed}, at {self._agenda.now:.3f} s: {what}")
