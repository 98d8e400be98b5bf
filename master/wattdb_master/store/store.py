"""The data, as queries and writes see it."""

import logging
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress

import pyarrow as pa

from wattdb_common.cancellation import Cancellation
from wattdb_common.config import MasterConfig
from wattdb_common.directories import make_private_directory
from wattdb_common.engine.duck import open_database
from wattdb_common.errors import LimitError, UnavailableError, WattError
from wattdb_master.catalog.contents import Contents, Segment
from wattdb_master.catalog.definitions import Table
from wattdb_master.catalog.snapshot import Snapshot
from wattdb_master.cluster.cluster import Cluster
from wattdb_master.energy.messages import Needs, State
from wattdb_master.planner.samples import Samples
from wattdb_master.store.commits import Commits
from wattdb_master.store.conflicts import Proposal
from wattdb_master.store.copies import Copies
from wattdb_master.store.delete_vectors import DeleteVectors
from wattdb_master.store.journal import Journal
from wattdb_master.store.nodes import StorageNodes
from wattdb_master.store.placement import Placement, place
from wattdb_master.store.records import snapshot_from
from wattdb_master.store.replication import Replication
from wattdb_master.store.roster import Roster
from wattdb_master.store.script import definitions_table
from wattdb_master.store.shards import shards_table
from wattdb_master.store.takeover import Takeover
from wattdb_master.store.transaction import Transaction
from wattdb_master.store.versions import Versions
from wattdb_master.upkeep.upkeep import Upkeep

log = logging.getLogger(__name__)


class Store:
    """Thread-safe. Make it before the cluster starts."""

    def __init__(self, config: MasterConfig, cluster: Cluster) -> None:
        directory = config.data_dir / "store"
        make_private_directory(directory)
        self.duckdb = open_database(threads=1, memory_limit=f"{config.memory_bytes // 2}B")
        self.vectors = DeleteVectors(self.duckdb)
        self.samples = Samples(directory)
        self.samples_lock = threading.Lock()
        self.nodes = StorageNodes(cluster, config.rebuild_after_s)
        self.journal = Journal(directory / "catalog.sqlite", self.nodes)
        self.roster = Roster(self.journal, self.nodes)
        self.versions = Versions(snapshot_from(self.journal.local.records()))
        self.copies = Copies(directory)
        self.replication = Replication(self.nodes, self.copies, config.spare_bytes)
        self.takeover = Takeover(
            directory, self.journal, self.nodes, self._load_catalog, self._on_membership_change
        )
        self.commits = Commits(self)
        self.upkeep = Upkeep(self)
        self._note_disks()
        cluster.catch_up = self._catch_up
        cluster.on_membership_change = self._on_membership_change
        cluster.on_transition = self._on_transition
        cluster.drain_for_removal = self.upkeep.drain
        cluster.holds_data = lambda: self.journal.founded or self.takeover.under_way

    def close(self) -> None:
        self.upkeep.close()
        self.journal.local.close()
        self.copies.close()

    @property
    def snapshot(self) -> Snapshot:
        """The latest. Its segments are kept for as long as it is referred to."""
        self.takeover.wait()
        return self.versions.latest

    def begin(self) -> Transaction:
        self.takeover.wait()
        return Transaction(self)

    def commit(
        self,
        proposal: Proposal,
        checks: Sequence[Callable[[Snapshot], None]],
        cancellation: Cancellation,
    ) -> None:
        self.commits.commit(proposal, checks, cancellation)
        self.upkeep.after_commit(proposal, cancellation)

    def placement(
        self, table: Table, contents: Contents, *, growing_large: bool = False
    ) -> Placement:
        return place(table, contents, self.roster.widths(), growing_large=growing_large)

    def holders(self, segment: Segment) -> frozenset[str]:
        return self.copies.holders(segment.id)

    def needs(self, table: Table, segments: Iterable[Segment]) -> Needs:
        """For each segment, its holders and the nodes that would have it once they woke."""
        placement, awake = None, self.nodes.awake()
        needs = set()
        for segment in segments:
            nodes, has_spare = self.holders(segment), self.replication.has_spare(segment)
            if has_spare or nodes & awake:
                placement = placement or self.placement(
                    table, self.versions.latest.contents_of(table)
                )
                wanted = placement.wanted(segment)
                nodes |= wanted - awake if nodes & awake else wanted or self.nodes.trusted()
            # A node that has not woken since this master started may hold more than is known.
            nodes = nodes or frozenset(self.nodes.all().keys() - self.journal.followers)
            if not nodes:
                raise UnavailableError(f"no copy is left of {self.shard_label(table, segment)}")
            needs.add(nodes)
        return frozenset(needs)

    def supply(
        self, nodes: Collection[str], segments: Iterable[Segment], cancellation: Cancellation
    ) -> None:
        """See that each segment is on one of these nodes, which the caller keeps awake."""
        for segment in segments:
            if self.holders(segment).isdisjoint(nodes):
                table, contents = self._owner_of(segment)
                wanted = self.placement(table, contents).wanted(segment)
                try:
                    target = min(nodes, key=lambda node: node not in wanted)
                    self.replication.copy(segment, target, cancellation, wake=True)
                except WattError as error:
                    cancellation.check()
                    label = self.shard_label(table, segment)
                    raise UnavailableError(f"no copy of {label} can be reached: {error}") from None

    def repair(self, node: str, segments: Iterable[Segment]) -> bool:
        """Have a node check its copies of these. Bad ones are rebuilt. True if any was bad."""
        return self.replication.verify(node, list(segments), Cancellation())

    def shard_label(self, table: Table, segment: Segment) -> str:
        placement = self.placement(table, self.versions.latest.contents_of(table))
        return f"shard {placement.shards.index(placement.shards_of(segment)[0])} of {table.label}"

    def shards_table(self) -> pa.Table:
        return shards_table(self)

    def definitions_table(self) -> pa.Table:
        return definitions_table(self.snapshot.definitions)

    def keep_sample(self, table: Table, rows: pa.Table, table_rows: int) -> None:
        try:
            with self.samples_lock:
                self.samples.store(table, rows, table_rows)
        except (OSError, pa.ArrowException) as error:
            log.warning("cannot keep a sample of %s: %s", table.label, error)

    def note_members(self) -> None:
        self._note_disks()
        with self.journal.lock:
            if not self.takeover.under_way:
                self.roster.note_members()

    def _note_disks(self) -> None:
        with self.journal.lock:
            self.copies.keep_disks({name: n.disk_id for name, n in self.nodes.all().items()})

    def _owner_of(self, segment: Segment) -> tuple[Table, Contents]:
        return next(
            (snapshot.definitions.tables[table_id], contents)
            for snapshot in self.versions.in_use()[0]
            for table_id, contents in snapshot.contents.items()
            if segment.id in contents.ids
        )

    def _catch_up(self, name: str) -> None:
        self._note_disks()
        with self.copies.node_locks[name]:
            known = self.copies.on(name)
            found = self.takeover.claim(name).segments
            self.copies.forget(name, known.difference(found))
            self.copies.add(name, found)
        if self.takeover.under_way:
            return
        # Queries do not read a node's catalog, so one with a full disk can still serve.
        with suppress(LimitError):
            self.note_members()
            for witness in self.roster.witnesses() if self.roster.newcomers() else ():
                if witness in self.journal.followers and self.nodes.is_running(witness):
                    with suppress(UnavailableError):
                        self.journal.sync(witness)
            self.roster.admit_newcomers()
            self.journal.sync(name)
        self.upkeep.catch_up(name)

    def _load_catalog(self) -> None:
        self.roster.reload()
        self.versions.load(snapshot_from(self.journal.local.records()))

    def _on_membership_change(self) -> None:
        try:
            self.note_members()
        except WattError as error:
            log.warning("cannot list the nodes in the catalog: %s", error)
        self.upkeep.start_soon(afresh=True)

    def _on_transition(self, name: str, state: State) -> None:
        recovered = state is State.AWAKE and name in self.nodes.down()
        self.nodes.note_state(name, state)
        if state in (State.AWAKE, State.DOWN):
            self.upkeep.start_soon(afresh=recovered)
