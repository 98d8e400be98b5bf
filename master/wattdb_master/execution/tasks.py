"""Turn a plan's fragments into one task for each node that has a part in it."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from wattdb_common.engine.batches import MESSAGE_BYTES, SPLIT_ABOVE_BYTES
from wattdb_common.proto import worker_pb2 as messages
from wattdb_master.catalog.buckets import bucket_sql
from wattdb_master.catalog.reading import Reader
from wattdb_master.catalog.snapshot import Snapshot
from wattdb_master.execution.division import Division
from wattdb_master.execution.outline import Outline
from wattdb_master.planner import tree
from wattdb_master.planner.cut import Fragment
from wattdb_master.planner.distribute.options import PASSING_SCHEME, Team
from wattdb_master.planner.plan import ClusterPlan
from wattdb_master.planner.tree import Distribution, Expression, Site
from wattdb_master.planner.write_sql import input_name, write_sql

# lz4 packs about 400 MB/s on a small core.
_COMPRESS_BELOW_BYTES_PER_S = 300e6
_BATCH_ROWS = (1024, 131_072)


@dataclass(frozen=True)
class Assignment:
    """A plan, fitted to the nodes that it was granted."""

    plan: ClusterPlan
    snapshot: Snapshot
    team: Team
    nodes: Mapping[Site, Sequence[str]]
    division: Division
    fragments: list[Fragment]

    def nodes_of(self, fragment: Fragment) -> Sequence[str]:
        return self.nodes[fragment.site][: 1 if fragment.alone else None]

    @property
    def root_nodes(self) -> Sequence[str]:
        return self.nodes_of(self.fragments[-1])

    @property
    def outline(self) -> Outline:
        segments = {
            scan: (len(read), len(self.snapshot.contents_of(self.plan.wanted[scan].table).segments))
            for scan, read in self.division.segments.items()
        }
        return Outline(
            [(each, self.nodes_of(each)) for each in self.fragments], segments, self.plan.constants
        )

    def tasks(
        self, settings: Mapping[str, str], address: Callable[[str], str]
    ) -> dict[str, messages.Task]:
        compress = self.team.link_bytes_per_s < _COMPRESS_BELOW_BYTES_PER_S
        task_id = uuid.uuid4().hex
        tasks: dict[str, messages.Task] = {}
        for fragment in self.fragments:
            for position, node in enumerate(self.nodes_of(fragment)):
                if node not in tasks:
                    tasks[node] = messages.Task(id=task_id, settings=settings, compress=compress)
                reader = Reader(tasks[node].stored)
                sent = tasks[node].fragments.add(
                    number=fragment.number,
                    form=fragment.form,
                    sql=self.plan.constants.fill(
                        write_sql(fragment, _Seat(self, reader, position))
                    ),
                    routed=bool(fragment.exchange and fragment.exchange.kind == "repartition"),
                    batch_rows=self._batch_rows(fragment),
                    outlets=self._outlets(fragment, node),
                    inputs=[
                        self._input(source, fragment, node, address)
                        for source in fragment.inputs.values()
                    ],
                )
                sent.inline_tables.extend(reader.inline_tables)
        for node in self.root_nodes:
            tasks[node].stored.inline_tables.update(self.plan.inline_tables)
            tasks[node].fragments[-1].inline_tables.extend(self.plan.inline_tables)
        return tasks

    def _batch_rows(self, fragment: Fragment) -> int:
        row_bytes = self.plan.template.estimates.size_bytes(fragment.top) / fragment.top.rows
        # Each message of a result costs three processes a turn, so those are as large as may be.
        size_bytes = MESSAGE_BYTES if fragment.readers else SPLIT_ABOVE_BYTES * 0.9
        return min(max(int(size_bytes / (row_bytes + 1)), _BATCH_ROWS[0]), _BATCH_ROWS[1])

    def _outlets(self, fragment: Fragment, node: str) -> list[messages.Outlet]:
        return [
            messages.Outlet(pipe=_pipe(fragment, reader, receiver), partition=position)
            for reader in fragment.readers
            for position, receiver in enumerate(self.nodes_of(reader))
            if fragment.exchange or receiver == node
        ]

    def _input(
        self, source: Fragment, reader: Fragment, node: str, address: Callable[[str], str]
    ) -> messages.Input:
        exchange = source.exchange
        shared_out = exchange.kind == "repartition" if exchange else not reader.alone
        return messages.Input(
            name=input_name(source),
            sources=[
                messages.Source(
                    pipe=_pipe(source, reader, node),
                    node=sender,
                    address="" if sender == node else address(sender),
                )
                for sender in (self.nodes_of(source) if exchange else [node])
            ],
            estimated_rows=int(source.top.rows / (len(self.nodes_of(reader)) if shared_out else 1)),
            reread=source.readers[reader],
            merge=bool(exchange and exchange.kind == "merge"),
        )


def _pipe(source: Fragment, reader: Fragment, node: str) -> str:
    return f"{source.number} to {reader.number} on {node}"


@dataclass
class _Seat:
    assignment: Assignment
    reader: Reader
    partition: int

    def scan_sql(self, scan: tree.Scan) -> str:
        part = self.assignment.division.part(scan.number, scan.split, self.partition)
        contents = self.assignment.snapshot.contents_of(scan.table)
        wanted = self.assignment.plan.wanted[scan.number]
        deltas = part.delta_condition if wanted.may_be_in_deltas(contents) else None
        return self.reader.select(
            scan.table, contents, scan.sources, part.segments, deltas, wanted.keys
        )

    def partition_sql(self, target: Distribution, keys: Sequence[Expression]) -> str:
        count = self.assignment.team.size(target.site)
        if not keys:
            return f"CAST(floor(random() * {count}) AS INTEGER) % {count}"
        if target.scheme == PASSING_SCHEME:
            # Hashed twice, or each node's own hash tables would see only some of the hashes.
            return f"hash(hash({', '.join(key.sql for key in keys)})) % {count}"
        owners = self.assignment.division.owners
        bucket = bucket_sql(keys[0].sql, target.scheme)
        cases = " ".join(f"WHEN {bucket} < {end} THEN {owner}" for (_, end), owner in owners[:-1])
        return f"CASE {cases} ELSE {owners[-1][1]} END" if cases else str(owners[-1][1])
