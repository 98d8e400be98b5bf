"""Fitting a transaction's changes onto what others have committed since it began."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from wattdb_common.errors import ConflictError
from wattdb_master.catalog.contents import Change, Contents
from wattdb_master.catalog.definitions import Table
from wattdb_master.catalog.snapshot import Definitions, Snapshot
from wattdb_master.store.delete_vectors import DeleteVectors, together
from wattdb_master.store.records import differences, mappings_of
from wattdb_master.store.versions import Commit

_EMPTY = Contents()


@dataclass(frozen=True)
class Proposal:
    """What a transaction has done: it began with `base`, after `since`, and now sees `own`."""

    base: Snapshot
    since: Commit
    own: Snapshot

    @cached_property
    def changes(self) -> dict[str, Change]:
        changes = {
            table_id: Change.between(self.base.contents.get(table_id, _EMPTY), contents)
            for table_id, contents in self.own.contents.items()
            if contents is not self.base.contents.get(table_id)
        }
        return {table_id: change for table_id, change in changes.items() if change != Change()}

    @cached_property
    def redefined(self) -> dict[str, Table | None]:
        return differences(self.base.definitions.tables, self.own.definitions.tables)

    def raced(self) -> bool:
        """Whether others have added rows to a table that this one added to, or redefined."""
        watched = [key for key, each in self.changes.items() if each.segments or each.deltas]
        theirs = (change for key in (*watched, *self.redefined) for change in self._theirs(key))
        return any(change.segments or change.deltas for change in theirs)

    def onto(self, latest: Snapshot, vectors: DeleteVectors) -> tuple[Snapshot, dict[str, Change]]:
        """The snapshot after the commit, and the changes that lead there from `latest`."""
        before, now = self.base.definitions.tables, latest.definitions.tables
        for table_id in (self.changes.keys() | self.redefined.keys()) & before.keys():
            table = before[table_id]
            if now.get(table_id) != table:
                raise _conflict(f"altered or dropped the table {table.label}")
            if self.redefined.get(table_id, table) is None and self._theirs(table_id):
                raise _conflict(f"changed the table {table.label}")
        changes = {
            key: self._fit(before[key], change, latest, vectors) if key in before else change
            for key, change in self.changes.items()
        }
        return latest.changed(self._definitions_onto(latest.definitions), changes), changes

    def _fit(
        self, table: Table, change: Change, latest: Snapshot, vectors: DeleteVectors
    ) -> Change:
        theirs, stored = self._theirs(table.id), latest.contents_of(table).ids
        deletes = [entry for each in theirs for entry in each.deletes]
        same_row = _conflict(f"changed the same row of {table.label}")
        if change.removed:  # It has been truncated.
            if not theirs:
                return replace(change, removed=stored)
            if deletes or not change.removed <= stored:
                raise same_row
        elif change.deletes and (
            any(each.removed for each in theirs)
            or (deletes and vectors.share_a_row(together(change.deletes), together(deletes)))
        ):
            raise same_row
        return change

    def _theirs(self, table_id: str) -> list[Change]:
        changes, commit = [], self.since.next
        while commit:
            if table_id in commit.changes:
                changes.append(commit.changes[table_id])
            commit = commit.next
        return changes

    def _definitions_onto(self, latest: Definitions) -> Definitions:
        base, own = self.base.definitions, self.own.definitions
        if own is base or latest is base:
            return latest if own is base else own
        before, mine = mappings_of(base), mappings_of(own)
        merged = Definitions(
            **{
                kind: _merged(before[kind], mine[kind], theirs)
                for kind, theirs in mappings_of(latest).items()
            }
        )
        for schema, name in merged.relations:
            if schema not in merged.schemas:
                raise _conflict(f"changed the schema {schema}, in which {name} lies")
        if index := merged.repeated_index_name():
            raise _conflict(f"created an index named {index}")
        return merged


def _merged(
    base: Mapping[Any, Any], mine: Mapping[Any, Any], theirs: Mapping[Any, Any]
) -> dict[Any, Any]:
    changed = differences(base, mine)
    for key in changed:
        if theirs.get(key) != base.get(key):
            name = ".".join(key) if isinstance(key, tuple) else key
            raise _conflict(f"created, altered or dropped {name}")
    return {key: value for key, value in {**theirs, **changed}.items() if value is not None}


def _conflict(deed: str) -> ConflictError:
    return ConflictError(f"another transaction has {deed} since this one began: try it again")
