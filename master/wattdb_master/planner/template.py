"""A query's tree, and all that is derived from it without knowing its constants."""

from collections.abc import Hashable, Mapping
from functools import cached_property

from wattdb_master.catalog.definitions import Table
from wattdb_master.catalog.snapshot import Snapshot
from wattdb_master.energy.messages import Placement
from wattdb_master.planner import tree
from wattdb_master.planner.constants import Constants
from wattdb_master.planner.cut import Fragment, cut
from wattdb_master.planner.distribute.options import Team
from wattdb_master.planner.distribute.search import distribute
from wattdb_master.planner.estimate import Estimates
from wattdb_master.planner.offload import Offload, offload_above_scans, offload_that_pays
from wattdb_master.planner.order_joins import order_joins
from wattdb_master.planner.samples import ColumnProfile, Samples
from wattdb_master.planner.skip_segments import scan_comparisons
from wattdb_master.planner.tree import Operator

OPERATOR_BYTES = 10_000
"""About what an operator takes in memory, with its syntax and its placed copies."""

_TEAMS_MAX = 8
_SELECTIVITY_FACTOR = 4


class Template:
    """It is sized with the constants of the first query that had this form."""

    def __init__(
        self, root: Operator, snapshot: Snapshot, samples: Samples, constants: Constants
    ) -> None:
        self.root = root
        self.scans = scan_comparisons(tree.operators(root))
        self.tables = list({scan.table.id: scan.table for scan in self.scans}.values())
        self._samples = samples
        self._sizes = self._sizes_in(snapshot)
        self.estimates = Estimates(root, snapshot, self._profiles, constants)
        order_joins(root, self.estimates)
        self.operators = list(tree.operators(root))
        self._shares = self._shares_with(constants)
        self._offloads: dict[Placement, Offload] = {"storage": Offload()}
        self._fragments: dict[Hashable, list[Fragment]] = {}

    def fits(self, snapshot: Snapshot, constants: Constants | None = None) -> bool:
        """It is right for any. This says whether its estimates still hold."""
        if self._sizes != self._sizes_in(snapshot):
            return False
        shares = self._shares_with(constants) if constants else self._shares
        return all(
            max(old, new) <= min(old, new) * _SELECTIVITY_FACTOR
            for old, new in zip(self._shares, shares, strict=True)
        )

    @cached_property
    def work_s(self) -> float:
        return sum(map(self.estimates.work_s, self.operators))

    @cached_property
    def memory_bytes(self) -> int:
        return int(sum(map(self.estimates.memory_bytes, self.operators)))

    @cached_property
    def shape(self) -> int:
        """Equal for queries that differ only in literals, on tables of about the same size."""
        return hash(
            tuple(
                (each.table.id, int(each.rows).bit_length(), len(each.columns))
                if isinstance(each, tree.Scan)
                else (type(each), len(each.columns), len(each.expressions()))
                for each in self.operators
            )
        )

    def offload(self, placement: Placement) -> Offload:
        if placement not in self._offloads:
            choose = offload_that_pays if placement == "auto" else offload_above_scans
            self._offloads[placement] = choose(self.root, self.estimates)
        return self._offloads[placement]

    def fragments(self, team: Team, placement: Placement, seed: int | None) -> list[Fragment]:
        key = team, placement, seed
        if (found := self._fragments.get(key)) is not None:
            return found
        if (team.storage, team.processing) == (1, 0):
            found = cut(self.root, "storage")
        else:
            offloaded = self.offload(placement).operators
            found = distribute(self.root, self.estimates, team, offloaded, seed)
        if len(self._fragments) < _TEAMS_MAX:
            self._fragments[key] = found
        return found

    def _sizes_in(self, snapshot: Snapshot) -> object:
        return [
            (snapshot.contents_of(table).rows.bit_length(), self._samples.of(table))
            for table in self.tables
        ]

    def _shares_with(self, constants: Constants) -> list[float]:
        return [self.estimates.share_passing(each, constants) for each in self.scans.values()]

    def _profiles(self, table: Table) -> Mapping[int, ColumnProfile]:
        sample = self._samples.of(table)
        return sample.profiles if sample else {}
