"""A SELECT that is bound and read, and is ready for whichever nodes it is granted."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import pyarrow as pa

from wattdb_master.planner.constants import Constants
from wattdb_master.planner.skip_segments import Wanted
from wattdb_master.planner.template import Template

_BRIEF_ROWS_MAX = 1000
_BRIEF_S_MAX = 0.02


@dataclass(eq=False, kw_only=True)
class Plan:
    columns: list[tuple[str, str]]
    """Names and DuckDB's types."""
    schema: pa.Schema
    repeatable: bool = False
    """The same tables always give it the same rows."""
    key: Hashable = None
    """All that its meaning depends on, once it is cached."""

    @property
    def is_brief(self) -> bool:
        """It is expected to give few rows, by looking them up or from little work."""
        raise NotImplementedError


@dataclass(eq=False, kw_only=True)
class MasterPlan(Plan):
    """It reads no stored table, so it needs no node."""

    sql: str
    reads_catalog: bool
    system_tables: dict[str, str]
    """The name in `sys` of each table that the SQL reads by another."""
    generates: bool

    @property
    def is_brief(self) -> bool:
        return not self.generates


@dataclass(eq=False, kw_only=True)
class ClusterPlan(Plan):
    template: Template
    constants: Constants
    wanted: dict[int, Wanted]
    """By the number of each scan."""
    inline_tables: dict[str, bytes] = field(default_factory=dict)
    """What it reads of the master's own tables, as of planning."""

    @property
    def has_row_ids(self) -> bool:
        """After its columns comes an id, which stands for the same row in every run."""
        return self.repeatable and len(self.template.root.columns) > len(self.columns)

    @property
    def is_brief(self) -> bool:
        template = self.template
        is_quick = self.has_row_ids or template.work_s <= _BRIEF_S_MAX
        return is_quick and template.root.rows <= _BRIEF_ROWS_MAX
