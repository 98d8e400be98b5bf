"""Nodes coming and going: the service that they attend, and the list of members that it keeps."""

import contextlib
import logging
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import grpc

from wattdb_common.config import MasterConfig
from wattdb_common.errors import InvalidError, NotFoundError, UnsupportedError, WattError
from wattdb_common.profiles import Profile
from wattdb_common.proto import control_pb2, control_pb2_grpc
from wattdb_common.rpc import open_channel
from wattdb_master.cluster.admission import MASTER, check_admission, record_of
from wattdb_master.cluster.loop import ControlLoop
from wattdb_master.cluster.members import SERVING, Member, Visit
from wattdb_master.cluster.registry import NodeRecord, Registry
from wattdb_master.energy.messages import NodeJoined, NodeLoad, NodeLost, NodePinned, Pin, State

log = logging.getLogger(__name__)


class Membership(control_pb2_grpc.MembershipServicer):
    def __init__(
        self,
        registry: Registry,
        loop: ControlLoop,
        profile: Profile,
        config: MasterConfig,
        certify: Callable[[], bytes] | None,
        on_change: Callable[[], None],
    ) -> None:
        self.members = {
            name: Member(record, profile, config) for name, record in registry.nodes.items()
        }
        self.holds_data: Callable[[], bool] = lambda: True
        self._registry = registry
        self._loop = loop
        self._profile = profile
        self._config = config
        self._certify = certify
        self._on_change = on_change

    def find(self, name: str) -> Member:
        if member := self.members.get(name):
            return member
        if name == MASTER:
            raise InvalidError("the master is always awake, and cannot be removed")
        names = ", ".join(member.name for member in self.in_order())
        raise NotFoundError(f"no node is named {name!r}: the cluster has {names or 'none'}")

    def in_order(self) -> list[Member]:
        """Storage nodes first, and storage-2 before storage-10."""
        members = list(self.members.values())
        return sorted(members, key=lambda m: (m.record.role != "storage", len(m.name), m.name))

    def introduce_all(self, but: Collection[str]) -> None:
        """Tell the governor of the members that an earlier master knew."""
        with self._loop.lock:
            for member in self.in_order():
                if member.name not in but:
                    self._introduce(member)

    def recall(self, record: NodeRecord) -> None:
        """Add a node that only a lost master knew, so that it can be woken."""
        with self._loop.lock:
            if record.name not in self.members and record.disk_id not in self._registry.removed:
                self._registry.put(record)
                member = self.members[record.name] = Member(record, self._profile, self._config)
                self._introduce(member)

    def pin(self, member: Member, pin: Pin) -> None:
        with self._loop.lock:
            if member.name not in self._registry.nodes:
                raise NotFoundError(f"{member.name} has been removed")
            if pin == "asleep" and (reason := member.why_never_asleep):
                raise UnsupportedError(f"{member.name} is never put to sleep: {reason}")
            self.store(member, replace(member.record, pin=pin))
            self._loop.send(NodePinned(member.name, pin))

    def forgive(self, member: Member) -> None:
        with self._loop.lock:
            if member.record.wake_failed:
                self.store(member, replace(member.record, wake_failed=False))
                self._introduce(member)

    def store(self, member: Member, record: NodeRecord) -> None:
        with self._loop.lock:
            if member.name in self._registry.nodes:
                self._registry.put(record)
            member.update(record)

    def remember_free_space(self) -> None:
        with self._loop.lock:
            self._registry.put(
                *(
                    replace(member.record, disk_free_bytes=member.load.disk_free_bytes)
                    for member in self.members.values()
                    if member.name in self._registry.nodes
                )
            )

    def Certify(self, _request: object, _: object) -> control_pb2.Certificate:
        if self._certify is None:
            raise UnsupportedError("the master does not use TLS")
        return control_pb2.Certificate(pem=self._certify())

    def Attend(
        self, messages: Iterator[control_pb2.NodeMessage], context: grpc.ServicerContext
    ) -> Iterator[control_pb2.Welcome]:
        first = next(messages, None)
        if first is None or not first.HasField("registration"):
            raise InvalidError("a node must register first")
        node = first.registration
        channel = open_channel(node.address, self._config.token)
        visit = Visit(node.address, channel, context.cancel)
        try:
            member = self._admit(node, visit)
        except WattError as error:
            log.warning("%s cannot join: %s", node.name, error)
            raise
        try:
            yield control_pb2.Welcome(
                cluster_id=self._registry.cluster_id,
                wake_s=member.profile.wake_s,
                powers_off=member.profile.powers_off,
            )
            with contextlib.suppress(grpc.RpcError):
                for message in messages:
                    self._hear(member, visit, message.load)
        finally:
            self._see_off(member, visit)

    def _admit(self, node: control_pb2.Registration, visit: Visit) -> Member:
        with self._loop.lock:
            namesake = self.members.get(node.name)
            if not self.holds_data():
                self._registry.adopt(node.cluster_id)
            check_admission(node, self._registry, namesake)
            record = record_of(node, namesake)
            self._registry.put(record)
            member = namesake or Member(record, self._profile, self._config)
            new_disk = namesake is None or member.record.disk_id != record.disk_id
            unchanged = namesake is not None and member.record == record
            if old_visit := member.visit:
                old_visit.hang_up()
                self._see_off(member, old_visit)
            self.members[node.name] = member
            member.update(record)
            member.begin_visit(visit)
            member.note_load(node.load)
            if not unchanged and (reason := member.why_never_asleep):
                log.warning("%s will never be put to sleep: %s", member.name, reason)
            if unchanged and member.state is State.WAKING:
                self._loop.announce_change()
            else:
                self._introduce(member)
        if new_disk:
            self._on_change()
        return member

    def _introduce(self, member: Member) -> None:
        self._loop.send(NodeJoined(member.spec()))
        if member.record.pin != "auto":
            self._loop.send(NodePinned(member.name, member.record.pin))

    def _hear(self, member: Member, visit: Visit, load: control_pb2.Load) -> None:
        with self._loop.lock:
            if member.visit is visit:
                member.note_load(load)
                self._loop.send(NodeLoad(member.name, load.cpu))

    def _see_off(self, member: Member, visit: Visit) -> None:
        with self._loop.lock:
            if member.visit is visit:
                member.end_visit()
                self._loop.announce_change()
                if member.state in SERVING:
                    self._loop.send(NodeLost(member.name, "its connection ended"))
