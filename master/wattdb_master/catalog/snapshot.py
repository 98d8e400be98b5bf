"""The whole database at one version. It never changes, so a reader never waits."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from wattdb_master.catalog.contents import Change, Contents
from wattdb_master.catalog.definitions import (
    CATALOG_NAME,
    DEFAULT_SCHEMA,
    Name,
    Relation,
    Table,
    View,
    fold,
)

_WORD = re.compile(r"\w+")


@dataclass(frozen=True, eq=False)
class Definitions:
    """A new one is made by each DDL statement, so plans are cached by its identity."""

    schemas: Mapping[str, str] = field(default_factory=lambda: {DEFAULT_SCHEMA: DEFAULT_SCHEMA})
    """Their names, by their folded names."""
    relations: Mapping[Name, Relation] = field(default_factory=dict)

    @cached_property
    def tables(self) -> dict[str, Table]:
        """By id."""
        return {each.id: each for each in self.relations.values() if isinstance(each, Table)}

    def resolve(self, path: Sequence[str], search_path: Sequence[str]) -> Relation | None:
        *qualifiers, name = map(fold, path)
        if len(qualifiers) == 2 and qualifiers[0] == CATALOG_NAME:
            schemas = qualifiers[1:]
        elif not qualifiers or (qualifiers == [CATALOG_NAME] and CATALOG_NAME not in self.schemas):
            schemas = [*map(fold, search_path), DEFAULT_SCHEMA]
        else:
            schemas = qualifiers if len(qualifiers) == 1 else []
        found = (self.relations.get((schema, name)) for schema in schemas)
        return next(filter(None, found), None)

    def mentioned_in(self, sql: str) -> list[Relation]:
        """At least all that `sql` names, by their own names or an index's, and that views read.

        A view comes after what it reads.
        """
        found: dict[Name, Relation] = {}
        seen: set[Name] = set()

        def search(text: str) -> None:
            for word in {"", *_WORD.findall(fold(text))} & self._by_word.keys():
                for relation in self._by_word[word]:
                    if relation.key not in seen:
                        seen.add(relation.key)
                        if isinstance(relation, View):
                            search(relation.query)
                        found[relation.key] = relation

        search(sql)
        return list(found.values())

    @cached_property
    def _by_word(self) -> dict[str, list[Relation]]:
        by_word: dict[str, list[Relation]] = {}
        for relation in self.relations.values():
            indexes = relation.indexes if isinstance(relation, Table) else ()
            for name in [relation.name, *(index.name for index in indexes if index.name)]:
                word = max(_WORD.findall(fold(name)), key=len, default="")
                by_word.setdefault(word, []).append(relation)
        return by_word

    def repeated_index_name(self) -> str | None:
        """Indexes share their names with all others in their schema."""
        names = Counter(
            (fold(table.schema), fold(index.name))
            for table in self.tables.values()
            for index in table.indexes
            if index.name
        )
        return next((name for (_, name), count in names.items() if count > 1), None)

    def changed(self, removed: Iterable[Name], added: Iterable[Relation]) -> Definitions:
        relations = dict(self.relations)
        for key in removed:
            del relations[key]
        relations.update({relation.key: relation for relation in added})
        return Definitions(self.schemas, relations)


_EMPTY = Contents()


@dataclass(frozen=True, eq=False)
class Snapshot:
    """While one is referred to, the segments that it names are kept."""

    definitions: Definitions = field(default_factory=Definitions)
    contents: Mapping[str, Contents] = field(default_factory=dict)
    version: int = 0

    def contents_of(self, table: Table) -> Contents:
        return self.contents.get(table.id, _EMPTY)

    def changed(self, definitions: Definitions, changes: Mapping[str, Change]) -> Snapshot:
        contents = dict(self.contents)
        for table_id, change in changes.items():
            contents[table_id] = change.applied_to(contents.get(table_id, _EMPTY))
        if definitions is not self.definitions:
            contents = {key: each for key, each in contents.items() if key in definitions.tables}
        return replace(self, definitions=definitions, contents=contents)
