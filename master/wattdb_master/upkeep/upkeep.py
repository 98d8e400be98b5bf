"""Decides when upkeep runs: after commits, when a node wakes or fails, and never by polling."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from wattdb_common.cancellation import Cancellation
from wattdb_common.errors import InvalidError, WattError
from wattdb_master.catalog.contents import Segment
from wattdb_master.catalog.snapshot import Snapshot
from wattdb_master.store.blueprints import columns_to_index
from wattdb_master.store.commits import locked
from wattdb_master.store.conflicts import Proposal
from wattdb_master.upkeep import compaction, garbage
from wattdb_master.upkeep.balance import Balance
from wattdb_master.upkeep.lanes import Lane
from wattdb_master.upkeep.rewrite import Rewrite
from wattdb_master.upkeep.sampling import draw_sample

if TYPE_CHECKING:
    from wattdb_master.store.store import Store

log = logging.getLogger(__name__)

_QUIET_S = 0.5
"""A table that has had no commit for this long is tidied further than a busy one."""
_CATCH_UP_BYTES = 64_000_000
"""A waking node copies this much before it serves. It gets the rest in the background."""

Attempt = Callable[[str, Callable[[], object]], object]


class Upkeep:
    """Three lanes, so that a long merge delays neither small writes nor the freeing of disk."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._cancellation = Cancellation()
        self._balance = Balance(store, self._cancellation)
        self._purges = compaction.Purges()
        self._stragglers = garbage.Stragglers()
        self._quiet_at: dict[str, float] = {}
        self._untidy: set[str | None] = set()
        """The tables whose segments may need arranging. None stands for all."""
        self._trusted: frozenset[str] = frozenset()
        self._arranging = threading.Lock()
        self._deltas = Lane("flushing deltas", self._flush_deltas, self._cancellation)
        self._segments = Lane("arranging segments", self._arrange, self._cancellation)
        self._garbage = Lane("collecting garbage", self._collect, self._cancellation)
        self._lanes = (self._deltas, self._segments, self._garbage)
        store.versions.on_release = partial(self._garbage.run_in, _QUIET_S)
        store.replication.on_damage = self.start_soon

    def close(self) -> None:
        self._cancellation.cancel()
        for lane in self._lanes:
            lane.join()

    def start_soon(self, *, afresh: bool = False) -> None:
        """`afresh` if what made steps fail may have been mended."""
        self._untidy.add(None)
        for lane in self._lanes:
            if afresh:
                lane.forgive()
            lane.run_in(0.05)

    def after_commit(self, proposal: Proposal, cancellation: Cancellation) -> None:
        latest = self._store.versions.latest
        for table_id in proposal.changes:
            self._quiet_at[table_id] = time.monotonic() + _QUIET_S
            contents = latest.contents.get(table_id)
            if contents and compaction.delta_pressure(contents, quiet=False) >= 1:
                self._deltas.run_in()
        self._untidy.update(proposal.changes, proposal.redefined)
        for lane in self._lanes:
            lane.run_in(_QUIET_S)
        for table_id, table in proposal.redefined.items():
            if table and columns_to_index(table):
                self._index_now(table_id, cancellation)

    def catch_up(self, name: str) -> None:
        """Copy to a waking node what it has missed, from machines that are running."""
        store, room_bytes = self._store, _CATCH_UP_BYTES
        for view in self._tables():
            for segment in view.contents.segments:
                lacks = name in view.placement.wanted(segment) - store.holders(segment)
                at_hand = store.holders(segment) & store.nodes.awake()
                if (
                    lacks
                    and segment.bytes <= room_bytes
                    and (at_hand or store.replication.has_spare(segment))
                ):
                    room_bytes -= segment.bytes
                    try:
                        store.replication.copy(segment, name, self._cancellation, wake=False)
                    except WattError as error:
                        log.warning("%s has not caught up on %s: %s", name, view.table.label, error)

    def drain(self, name: str) -> None:
        """Move a leaving node's data to the others, or raise."""
        store = self._store
        store.takeover.wait()
        try:
            if store.nodes.staying():
                with self._arranging:
                    self._move_off(name)
            elif store.snapshot.definitions.relations:
                raise InvalidError("it is the last storage node")
        except WattError as error:
            self.start_soon()
            raise type(error)(f"removing {name} would lose data: {error}") from None

    def _move_off(self, name: str) -> None:
        store, cancellation = self._store, self._cancellation
        for table_id in store.snapshot.definitions.tables:
            self._place(table_id, lambda _, step: step(), insist=True)
        # What open transactions read or have written, and what has been committed meanwhile.
        for _ in range(2):
            for snapshot in store.versions.in_use()[0]:
                for view in self._tables(snapshot):
                    for segment in view.contents.segments:
                        if name in store.holders(segment):
                            self._rescue(view, segment)
            with store.commits.lock:
                pass
        with store.nodes.hold([store.nodes.staying()], cancellation, wake=True) as awake:
            store.journal.sync(awake[0])

    def _rescue(self, view: Rewrite, segment: Segment) -> None:
        store, trusted = self._store, self._store.nodes.trusted()
        if store.holders(segment).isdisjoint(trusted - store.nodes.down()):
            with store.nodes.hold([trusted], self._cancellation, wake=True) as awake:
                store.supply(awake, [segment], self._cancellation)
        store.replication.secure(segment, view.placement, self._cancellation, wake=True)

    def _tables(self, snapshot: Snapshot | None = None) -> Iterator[Rewrite]:
        """Without a snapshot, each that has been written to, as it is when its turn comes."""
        store = self._store
        if store.takeover.under_way or store.journal.deposed:
            return
        if snapshot:
            for table in snapshot.definitions.tables.values():
                yield Rewrite(store, snapshot, table, self._cancellation)
        else:
            yield from filter(None, map(self._table, store.versions.latest.contents))

    def _table(self, table_id: str, *, wake: bool = False) -> Rewrite | None:
        self._cancellation.check()
        snapshot = self._store.versions.latest
        table = snapshot.definitions.tables.get(table_id)
        if table is None:
            return None
        return Rewrite(self._store, snapshot, table, self._cancellation, wake=wake)

    def _is_quiet(self, table_id: str, lane: Lane) -> bool:
        quiet_at = self._quiet_at.get(table_id, 0.0)
        if time.monotonic() < quiet_at:
            lane.run_at(quiet_at)
            return False
        return True

    def _flush_deltas(self) -> None:
        for view in self._tables():
            quiet = self._is_quiet(view.table.id, self._deltas)
            if compaction.delta_pressure(view.contents, quiet=quiet) >= 1:
                self._deltas.attempt(
                    f"flushing {view.table.label}", partial(compaction.flush, view)
                )
                self._arrange_again(view.table.id)

    def _arrange_again(self, table_id: str) -> None:
        self._untidy.add(table_id)
        self._segments.run_in(_QUIET_S)

    def _arrange(self) -> None:
        store, lane = self._store, self._segments
        if store.takeover.under_way or store.journal.deposed:
            return
        marked = {self._untidy.pop() for _ in range(len(self._untidy))}
        trusted, self._trusted = self._trusted, store.nodes.trusted()
        lane.run_at(store.nodes.next_loss_s())
        moved = self._balance.fit_to_disks(store.versions.latest) or trusted != self._trusted
        everything = None in marked or moved or lane.has_failures
        ids = [key for key in store.versions.latest.contents if everything or key in marked]
        for table_id in ids:
            with self._arranging:
                self._place(table_id, lane.attempt, insist=False)
        self._note_filled()
        for table_id in ids:
            with self._arranging:
                self._compact(table_id)
        self._garbage.run_in()

    def _segments_of(
        self, table_id: str, *, wake: bool = False
    ) -> Iterator[tuple[Rewrite, Segment]]:
        """Those that it has now, each with the latest snapshot, unless it has gone by then."""
        contents = self._store.versions.latest.contents.get(table_id)
        for segment in contents.segments if contents else ():
            view = self._table(table_id, wake=wake)
            if view and segment.id in view.contents.ids:
                yield view, segment

    def _place(self, table_id: str, attempt: Attempt, *, insist: bool) -> None:
        balance = self._balance
        for view, segment in self._segments_of(table_id, wake=True):
            held = self._store.holders(segment) - self._store.nodes.down()
            if held and len(view.placement.shards_of(segment)) > 1:
                attempt(f"splitting {_label(view, segment)}", partial(view.renew, segment))
        for view, segment in self._segments_of(table_id):
            placement, label = view.placement, _label(view, segment)
            for target in balance.lacking(segment, placement):
                fill = partial(balance.fill, segment, placement, target, insist=insist)
                attempt(f"copying {label} to {target}", fill)
            attempt(f"securing {label}", partial(balance.settle, segment, placement))

    def _note_filled(self) -> None:
        store = self._store
        unfilled = {
            n for n, each in store.roster.listings.items() if each.stores and not each.filled
        }
        for view in self._tables() if unfilled else ():
            for segment in view.contents.segments:
                unfilled -= view.placement.wanted(segment) - store.holders(segment)
        for name in unfilled:
            store.roster.update(name, filled=True)

    def _compact(self, table_id: str) -> None:
        store, lane = self._store, self._segments
        quiet, before = self._is_quiet(table_id, lane), self._table(table_id)
        if before is None or not store.nodes.awake():
            return
        label = before.table.label
        for shard in before.placement.shards:
            if (view := self._table(table_id)) and shard in view.placement.shards:
                lane.attempt(
                    f"merging {label}", partial(compaction.merge, view, shard, quiet=quiet)
                )
        for view, segment in self._segments_of(table_id):
            step = (
                view.index
                if compaction.lacks_index(view.table, segment)
                else partial(self._purges.purge, view)
            )
            lane.attempt(f"rewriting {_label(view, segment)}", partial(step, segment))
        if view := self._table(table_id):
            if store.samples.is_stale(view.table, view.contents.rows):
                lane.attempt(f"sampling {label}", partial(draw_sample, view))
            if not quiet or view.contents.segments != before.contents.segments:
                self._arrange_again(table_id)

    def _index_now(self, table_id: str, cancellation: Cancellation) -> None:
        """So that a look-up is fast once CREATE INDEX returns. It is committed whatever happens."""
        latest = self._table(table_id)
        if not latest or not any(
            compaction.lacks_index(latest.table, each) for each in latest.contents.segments
        ):
            return
        # A node has the memory for one index at a time.
        turns = {name: threading.Lock() for name in self._store.nodes.all()}

        def index(view: Rewrite, segment: Segment) -> None:
            with ExitStack() as stack:
                for name in sorted(turns.keys() & self._store.holders(segment)):
                    stack.enter_context(locked(turns[name], cancellation))
                view.cancellation = cancellation
                view.index(segment)

        try:
            with locked(self._arranging, cancellation), ThreadPoolExecutor(len(turns)) as pool:
                lacking = (
                    (view, segment)
                    for view, segment in self._segments_of(table_id, wake=True)
                    if compaction.lacks_index(view.table, segment)
                )
                # After a failure, `map` cancels the builds that have not begun.
                list(pool.map(lambda each: index(*each), lacking))
                self._arrange_again(table_id)
        except WattError as error:
            log.warning("indexing %s is put off: %s", latest.table.label, error)

    def _collect(self) -> None:
        store = self._store
        if store.takeover.under_way or store.journal.deposed:
            return
        garbage.collect_on_master(store)
        for name in store.nodes.awake():
            collect = partial(garbage.collect_on_node, store, name, self._cancellation)
            self._garbage.attempt(f"collecting garbage on {name}", collect)
        store.roster.admit_newcomers()
        self._garbage.run_at(self._stragglers.look(store))


def _label(view: Rewrite, segment: Segment) -> str:
    return f"segment {segment.id} of {view.table.label}"
