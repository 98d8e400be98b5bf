"""The nodes, as the rest of the master sees them."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

import grpc
import psutil
import pyarrow as pa

from wattdb_common.cancellation import Cancellation
from wattdb_common.config import EnergyConfig, MasterConfig, Role
from wattdb_common.cpu_gauge import CpuGauge
from wattdb_common.devices.base import Meter
from wattdb_common.devices.sampler import Sample, Sampler
from wattdb_common.errors import ConflictError, UnavailableError
from wattdb_common.machine import usable_cores
from wattdb_common.profiles import load_profile
from wattdb_common.proto import control_pb2_grpc
from wattdb_common.rpc import listen, make_server, trust
from wattdb_master.cluster import tables
from wattdb_master.cluster.accounts import Account
from wattdb_master.cluster.controls import controls_of
from wattdb_master.cluster.grants import Grant
from wattdb_master.cluster.halts import Halts
from wattdb_master.cluster.loop import ControlLoop, NodeCommand
from wattdb_master.cluster.members import Member, NodeInfo
from wattdb_master.cluster.membership import Membership
from wattdb_master.cluster.metering import Metering
from wattdb_master.cluster.power_switch import PowerSwitch
from wattdb_master.cluster.registry import Registry, record_from
from wattdb_master.connections import limits
from wattdb_master.energy import messages
from wattdb_master.energy.governor import Governor
from wattdb_master.energy.messages import Demand, Needs, Pin, State
from wattdb_master.energy.policies import load_policy

if TYPE_CHECKING:
    from wattdb_master.cluster.certificates import Certificates

log = logging.getLogger(__name__)

POWER_EVENTS_MAX = 10_000

_LAST_JOBS_S = 600.0
_SETTLE_S = 70.0
"""Added to a node's own wake and suspend times. It outlasts the longest drain."""


class Cluster:
    """Thread-safe. Set the hooks, and then call `start`."""

    def __init__(self, config: MasterConfig) -> None:
        self.catch_up: Callable[[str], None] = lambda name: None
        """Brings a storage node that has answered its probe up to date, before it gets work."""
        self.on_membership_change: Callable[[], None] = lambda: None
        """A node has joined for the first time, come back with another disk, or been removed."""
        self.drain_for_removal: Callable[[str], None] = lambda name: None
        """Moves a storage node's data elsewhere, or raises to refuse."""
        self.on_transition: Callable[[str, State], None] = lambda name, state: None
        """A storage node has changed its state. Called under the lock, so it must not block."""
        self.holds_data: Callable[[], bool] = lambda: True
        """If not, this master takes over the cluster of any node that registers."""
        self.carry_over: Callable[[list[dict[str, Any]]], list[dict[str, Any]]] = list
        """Adds the energy used under earlier masters to the rows of sys.nodes."""
        self.energy = config.energy

        self._profile = load_profile(config.profile)
        self._config = config
        self.certificates: Certificates | None = None
        if config.encrypted:
            from wattdb_master.cluster import certificates

            self.certificates = certificates.Certificates(config)
        trust(self.certificates.ca if self.certificates else None)
        self._server = make_server(config.token)
        self.control_port = listen(self._server, config.host, config.control_port, self.tls())
        self._registry = Registry(config.data_dir)
        self.cluster_id = self._registry.cluster_id
        governor = Governor(
            load_policy(config.energy.policy),
            controls_of(config.energy),
            self._profile,
            self._registry.next_first_epoch(),
        )
        self._loop = ControlLoop(governor, self._obey)
        certify = self.certificates.for_node if self.certificates else None
        self._membership = Membership(
            self._registry, self._loop, self._profile, config, certify, self._tell_of_change
        )
        halts = Halts(self._loop, self._membership.store)
        self._switch = PowerSwitch(self._loop, halts, self._catch_up)
        self._power_events: deque[dict[str, Any]] = deque(maxlen=POWER_EVENTS_MAX)
        self._gauge = CpuGauge(usable_cores())
        self._account = Account(
            self._profile, self._gauge.cores, State.AWAKE, fixed_w=self._profile.switch_w
        )
        self._one_change_at_a_time = threading.Lock()
        self._closed = threading.Event()

    def tls(self) -> grpc.ServerCredentials | None:
        """For one of the master's servers."""
        return self.certificates.grpc_credentials() if self.certificates else None

    def start(self, booting: Collection[str] = ()) -> None:
        """`booting` nodes are known to be starting, so they need not be looked for."""
        control_pb2_grpc.add_MembershipServicer_to_server(self._membership, self._server)
        self._membership.holds_data = self.holds_data
        self._switch.expect_running_nodes()
        self._membership.introduce_all(but=booting)
        self._server.start()
        self._start_meters()

    def close(self) -> None:
        """Leaves each node as it is, asleep or awake, for the next master."""
        self._closed.set()
        self._loop.close()
        self._server.stop(grace=None).wait()
        self._membership.remember_free_space()

    def acquire(self, demand: Demand, cancellation: Cancellation) -> Grant:
        """Wait for a query's turn, and for the nodes that it needs to be awake."""
        return self._loop.request(
            lambda job: messages.QuerySubmitted(job, demand), cancellation, limits.QUEUE_MAX
        )

    def hold(self, needs: Needs, cancellation: Cancellation, *, wake: bool = True) -> Grant:
        """Keep nodes awake for a write or for upkeep, without queueing behind queries."""
        return self._loop.request(
            lambda job: messages.HoldRequested(job, needs, wake), cancellation
        )

    def channel(self, name: str) -> grpc.Channel:
        """A new one each time the node wakes. Raises if the node is not running."""
        return self._reachable(name).current_visit().channel

    def address(self, name: str) -> str:
        return self._reachable(name).current_visit().address

    def node(self, name: str) -> NodeInfo:
        return self._membership.find(name).info()

    def storage_nodes(self) -> list[NodeInfo]:
        return self._nodes("storage")

    def processing_nodes(self) -> list[NodeInfo]:
        return self._nodes("processing")

    def remembered_nodes(self) -> dict[str, dict[str, Any]]:
        """What `recall_nodes` needs to find them again, without what changes from day to day."""
        return {
            name: asdict(replace(node, disk_free_bytes=node.disk_bytes, pin="auto", halting_at=""))
            for name, node in self._registry.nodes.items()
        }

    def recall_nodes(self, records: Iterable[dict[str, Any]]) -> None:
        for record in records:
            self._membership.recall(record_from(record))

    def report_failure(self, name: str, reason: str = "a call to it failed") -> None:
        self._loop.send(messages.NodeLost(name, reason))

    def query_joules(self, name: str, cpu_s: float) -> float:
        """The modelled energy, above idle, of that much work on a node or on the master."""
        member = self._membership.members.get(name)
        return (member.account if member else self._account).work_joules(cpu_s)

    def node_rows(self) -> list[dict[str, Any]]:
        """The master's row includes the switch."""
        process = psutil.Process()
        memory_bytes = process.memory_info().rss
        with self._loop.lock:
            self._note_own_work()
            master = tables.master_row(self._account, process.pid, memory_bytes)
            return self.carry_over([master, *map(tables.member_row, self._membership.in_order())])

    def nodes_table(self) -> pa.Table:
        return pa.Table.from_pylist(self.node_rows(), tables.NODES_SCHEMA)

    def power_events(self) -> list[dict[str, Any]]:
        with self._loop.lock:
            return list(self._power_events)

    def power_events_table(self) -> pa.Table:
        return pa.Table.from_pylist(self.power_events(), tables.POWER_EVENTS_SCHEMA)

    def wait_for_nodes(self, names: Collection[str], timeout_s: float) -> bool:
        """Whether all of them have registered with this master within the time."""
        members = self._membership.members
        return self._loop.wait_until(
            lambda: all(name in members and members[name].has_reported for name in names), timeout_s
        )

    def wait_for_wakes(self, timeout_s: float) -> None:
        members = self._membership.members.values()
        self._loop.wait_until(
            lambda: all(member.state is not State.WAKING or not member.visit for member in members),
            timeout_s,
        )

    def pin(self, name: str, pin: Pin, *, wait: bool) -> None:
        member = self._membership.find(name)
        setbacks = member.setbacks
        self._membership.pin(member, pin)
        if pin == "auto" or not wait:
            return
        goal = State(pin)
        timeout_s = 2 * (member.profile.wake_s + member.suspend_s) + _SETTLE_S
        self._loop.wait_until(
            lambda: member.state is goal or member.setbacks > setbacks or member.record.pin != pin,
            timeout_s,
        )
        if member.state is not goal:
            raise UnavailableError(
                f"{name} is pinned {pin}, but is {member.state}: {member.reason}"
            )

    def forgive(self, name: str) -> None:
        self._membership.forgive(self._membership.find(name))

    def remove(self, name: str) -> None:
        with self._loop.lock:
            member = self._membership.find(name)
            if member.leaving:
                raise ConflictError(f"{name} is already being removed")
            member.leaving = True
        try:
            if member.record.role == "storage":
                self.drain_for_removal(name)
            with self._loop.lock:
                # A node in mid-suspend would miss the signal that wakes it to be dismissed.
                self._loop.wait_until(lambda: member.state is not State.SUSPENDING, _SETTLE_S)
                self._registry.remove(name)
                self._loop.send(messages.NodeLeft(name))
        except BaseException:
            member.leaving = False
            raise
        with self._loop.lock:
            self._loop.wait_until(lambda: not self._loop.has_job_on(name), _LAST_JOBS_S)
            del self._membership.members[name]
        self._tell_of_change()
        # When it next registers it is refused, and ends.
        if visit := member.visit:
            visit.hang_up()
        else:
            with suppress(UnavailableError):
                self._switch.signal(member)

    def configure(self, energy: EnergyConfig, *, restart_policy: bool) -> None:
        policy = load_policy(energy.policy) if restart_policy else None
        with self._loop.lock:
            self._loop.configure(controls_of(energy), policy)
            self.energy = energy

    def member(self, name: str) -> Member:
        return self._membership.find(name)

    def _note_own_work(self) -> None:
        self._gauge.sample()
        self._account.add_work(self._gauge.used_s - self._account.cpu_s, self._gauge.share)

    def _start_meters(self) -> None:
        """Those that the master reads. Each has a thread, so that a silent one delays no other."""
        config, members = self._config, self._membership.members

        def watch(meter: Meter | None, covered: Callable[[], list[Account]], label: str) -> None:
            metering = Metering(label)

            def hear(sample: Sample) -> None:
                with self._loop.lock:
                    self._note_own_work()
                    metering.hear(sample, covered())

            if meter:
                Sampler(meter).start(self._closed, hear)

        def of_node(name: str) -> list[Account]:
            return [members[name].account] if name in members else []

        def of_all() -> list[Account]:
            return [self._account, *(member.account for member in members.values())]

        watch(config.meter, lambda: [self._account], "{}")
        watch(config.cluster_meter, of_all, "a share of the cluster's {}")
        for name, board in config.boards.items():
            watch(board.meter, partial(of_node, name), "{}")

    def _reachable(self, name: str) -> Member:
        if member := self._membership.members.get(name):
            return member
        raise UnavailableError(f"{name} is no longer in the cluster")

    def _nodes(self, role: Role) -> list[NodeInfo]:
        members = self._membership.in_order()
        return [member.info() for member in members if member.record.role == role]

    def _obey(self, command: NodeCommand) -> None:
        member = self._membership.members[command.node]
        if not isinstance(command, messages.Transition):
            self._switch.start(member, command)
            return
        log.info("%s is %s: %s", member.name, command.to_state, command.reason)
        self._power_events.append(
            {
                "time": datetime.now(UTC),
                "node": member.name,
                "from_state": member.state.value,
                "to_state": command.to_state.value,
                "reason": command.reason,
            }
        )
        member.enter(command.to_state, command.reason)
        if member.record.role == "storage":
            self.on_transition(member.name, command.to_state)

    def _catch_up(self, member: Member) -> None:
        if member.record.role == "storage":
            self.catch_up(member.name)

    def _tell_of_change(self) -> None:
        def tell() -> None:
            with self._one_change_at_a_time:
                self.on_membership_change()

        threading.Thread(target=tell, name="membership", daemon=True).start()
