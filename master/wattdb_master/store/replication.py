"""Copying segments between machines, each copy checked against its checksum."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import partial

from wattdb_common.cancellation import Cancellation
from wattdb_common.errors import LimitError, UnavailableError, WattError
from wattdb_common.proto.storage_pb2 import Chunk, FetchRequest, SegmentFile, SegmentFiles
from wattdb_master.catalog.contents import Segment
from wattdb_master.store.copies import Copies
from wattdb_master.store.nodes import StorageNodes
from wattdb_master.store.placement import Placement

log = logging.getLogger(__name__)


class Replication:
    def __init__(self, nodes: StorageNodes, copies: Copies, spare_bytes_max: int) -> None:
        self.on_damage: Callable[[], None] = lambda: None
        self._nodes = nodes
        self._copies = copies
        self._spare_bytes_max = spare_bytes_max

    def machines_with(self, segment: Segment) -> int:
        """Of those that can be counted on."""
        holders = self._copies.holders(segment.id) & self._nodes.trusted()
        return len(holders) + self.has_spare(segment)

    def has_spare(self, segment: Segment) -> bool:
        return segment.id in self._copies.spare_bytes

    def spare_room_bytes(self) -> int:
        return self._spare_bytes_max - sum(self._copies.spare_bytes.copy().values())

    def copy(
        self, segment: Segment, target: str, cancellation: Cancellation, *, wake: bool
    ) -> None:
        """To a node that the caller keeps running."""
        with self._copies.node_locks[target]:
            self._copies.retired.pop((target, segment.id), None)
        if target in self._copies.holders(segment.id):
            return
        if not (self.has_spare(segment) and self._put_spare(segment, target, cancellation)):

            def fetch(source: str) -> None:
                address = self._nodes.cluster.address(source)
                request = FetchRequest(file=file_of(segment), node=source, address=address)
                self._nodes.call(target, "Fetch", request, cancellation)

            self._from_any_holder(segment, fetch, cancellation, wake)
        self._copies.add(target, [segment.id])

    def secure(
        self, segment: Segment, placement: Placement, cancellation: Cancellation, *, wake: bool
    ) -> None:
        """Copy it to the awake nodes that want it, and then to wherever it takes to be safe."""
        wanted = placement.wanted(segment) - self._copies.holders(segment.id)
        if targets := wanted & self._nodes.awake():
            copy_to = partial(self._try_copy, segment, cancellation, False, wake)
            with ThreadPoolExecutor(len(targets)) as threads:
                for copy in [threads.submit(copy_context().run, copy_to, [n]) for n in targets]:
                    copy.result()

        def is_safe() -> bool:
            return self.machines_with(segment) >= placement.safe_copies

        if is_safe():
            return
        if not self.has_spare(segment) and segment.bytes <= self.spare_room_bytes():
            with suppress(LimitError):
                self._make_spare(segment, cancellation, wake)
        for candidates in (wanted, self._nodes.trusted()):
            others = candidates - self._copies.holders(segment.id) - self._nodes.down()
            if others and not is_safe():
                self._try_copy(segment, cancellation, wake, wake, others)
        # With no other node to turn to, the master's disk is used past its limit.
        unused = self._nodes.trusted() - self._copies.holders(segment.id) - self._nodes.down()
        if not is_safe() and not self.has_spare(segment) and (wake or not unused):
            self._make_spare(segment, cancellation, wake)
        if not is_safe():
            raise UnavailableError("no second machine could take a copy of the new rows")

    def verify(self, name: str, segments: Sequence[Segment], cancellation: Cancellation) -> bool:
        """Have a running node check its copies, and forget the bad ones. True if any was."""
        request = SegmentFiles(files=map(file_of, segments))
        bad = self._nodes.call(name, "Verify", request, cancellation).ids
        if bad:
            log.warning("%s has lost segments, or holds them damaged: %s", name, ", ".join(bad))
            self._copies.forget(name, bad)
            self.on_damage()
        return bool(bad)

    def _try_copy(
        self,
        segment: Segment,
        cancellation: Cancellation,
        wake_target: bool,
        wake_source: bool,
        targets: Collection[str],
    ) -> None:
        try:
            with self._nodes.hold([targets], cancellation, wake=wake_target) as awake:
                self.copy(segment, awake[0], cancellation, wake=wake_source)
        except WattError as error:
            cancellation.check()
            log.info("segment %s was not copied to %s: %s", segment.id, sorted(targets), error)

    def _put_spare(self, segment: Segment, target: str, cancellation: Cancellation) -> bool:
        """False if the spare copy is bad, or has just been removed."""
        spares = self._copies.spares

        def chunks() -> Iterator[Chunk]:
            yield Chunk(file=file_of(segment))
            # If it cannot be read, the node finds that the checksum is wrong.
            with suppress(WattError):
                yield from (Chunk(data=data) for data in spares.chunks(segment.id))

        try:
            self._nodes.call(target, "Put", chunks(), cancellation)
        except WattError as error:
            if type(error) is not WattError or spares.is_sound(segment.id, segment.checksum):
                raise
            self._copies.remove_spare(segment.id)
            self.on_damage()
            return False
        return True

    def _make_spare(self, segment: Segment, cancellation: Cancellation, wake: bool) -> None:
        def read(source: str) -> None:
            with self._nodes.calling(source, cancellation) as stub:
                call = stub.Read(file_of(segment))
                try:
                    with cancellation.calling(call.cancel):
                        data = (chunk.data for chunk in call)
                        self._copies.add_spare(segment.id, segment.checksum, data)
                except LimitError:
                    raise LimitError("the master's disk is full") from None
                finally:
                    call.cancel()

        self._from_any_holder(segment, read, cancellation, wake)

    def _from_any_holder(
        self,
        segment: Segment,
        transfer: Callable[[str], None],
        cancellation: Cancellation,
        wake: bool,
    ) -> None:
        tried: set[str] = set()
        failure: WattError = UnavailableError(f"no copy of segment {segment.id} is left")
        while sources := self._copies.holders(segment.id) - tried:
            with self._nodes.hold([sources], cancellation, wake=wake) as awake:
                source = awake[0]
                tried.add(source)
                try:
                    transfer(source)
                    return
                except UnavailableError as error:
                    failure = error
                except WattError as error:
                    if type(error) is not WattError:
                        raise
                    failure = error
                    with suppress(UnavailableError):
                        self.verify(source, [segment], cancellation)
        raise failure


def file_of(segment: Segment) -> SegmentFile:
    return SegmentFile(id=segment.id, checksum=segment.checksum)
