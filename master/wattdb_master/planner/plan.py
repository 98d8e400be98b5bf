"""A SELECT that is bound and read, and is ready for whichever nodes it is granted."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa

from wattdb_master.catalog.definitions import Table
from wattdb_master.energy.messages import Placement
from wattdb_master.planner import tree
from wattdb_master.planner.cut import Fragment, cut
from wattdb_master.planner.distribute.options import Team
from wattdb_master.planner.distribute.search import distribute
from wattdb_master.planner.estimate import Estimates
from wattdb_master.planner.offload import Offload, offload_above_scans, offload_that_pays
from wattdb_master.planner.skip_segments import Wanted
from wattdb_master.planner.tree import Operator

_TEAMS_MAX = 8


@dataclass(eq=False, kw_only=True)
class Plan:
    columns: list[tuple[str, str]]
    """Names and DuckDB's types."""
    schema: pa.Schema
    repeatable: bool = False
    """The same tables always give it the same rows."""
    key: Hashable = None
    """All that its meaning depends on, once it is cached."""


@dataclass(eq=False, kw_only=True)
class MasterPlan(Plan):
    """It reads no stored table, so it needs no node."""

    sql: str
    reads_catalog: bool
    system_tables: dict[str, str]
    """The name in `sys` of each table that the SQL reads by another."""


@dataclass(eq=False, kw_only=True)
class ClusterPlan(Plan):
    root: Operator
    estimates: Estimates
    wanted: dict[int, Wanted]
    """By the number of each scan."""
    inline_tables: dict[str, bytes]
    """What it reads of the master's own tables, as of planning."""
    _fragments: dict[Hashable, list[Fragment]] = field(default_factory=dict)

    @cached_property
    def tables(self) -> list[Table]:
        return list({each.table.id: each.table for each in self.wanted.values()}.values())

    @cached_property
    def operators(self) -> list[Operator]:
        return list(tree.operators(self.root))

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

    @cached_property
    def _offloads(self) -> dict[Placement, Offload]:
        return {"storage": Offload()}

    def offload(self, placement: Placement) -> Offload:
        if placement not in self._offloads:
            choose = offload_that_pays if placement == "auto" else offload_above_scans
            self._offloads[placement] = choose(self.root, self.estimates)
        return self._offloads[placement]

    def fragments(self, team: Team, placement: Placement, seed: int | None) -> list[Fragment]:
        if (team.storage, team.processing) == (1, 0):
            return [Fragment(self.root, "storage", alone=True, ctes=self._ctes, number=1)]
        key = team, placement, seed
        if (found := self._fragments.get(key)) is None:
            offloaded = self.offload(placement).operators
            best = distribute(self.root, self.estimates, team, offloaded, seed)
            found = cut(best.operator, best.distribution.site)
            if len(self._fragments) < _TEAMS_MAX:
                self._fragments[key] = found
        return found

    @cached_property
    def _ctes(self) -> list[tree.Shared]:
        return [each for each in self.operators if isinstance(each, tree.Shared)]
