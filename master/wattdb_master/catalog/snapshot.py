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

type _ByWord = dict[str, tuple[Relation, ...]]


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
    def _by_word(self) -> _ByWord:
        return _with_words({}, [], self.relations.values())

    def repeated_index_name(self) -> str | None:
        """Indexes share their names with all others in their schema."""
        names = Counter(
            (fold(table.schema), fold(index.name))
            for table in self.tables.values()
            for index in table.indexes
            if index.name
        )
        return next((name for (_, name), count in names.items() if count > 1), None)

    def changed(self, removed: Iterable[Name], added: Sequence[Relation]) -> Definitions:
        relations, tables = dict(self.relations), dict(self.tables)
        gone = [relations.pop(key) for key in removed]
        gone += [relations.pop(each.key) for each in added if each.key in relations]
        for table in gone:
            if isinstance(table, Table):
                del tables[table.id]
        relations.update({each.key: each for each in added})
        tables.update({each.id: each for each in added if isinstance(each, Table)})
        changed = Definitions(self.schemas, relations)
        # Derived afresh, they would make each statement of a long script slower than the last.
        vars(changed).update(tables=tables, _by_word=_with_words(self._by_word, gone, added))
        return changed


def _with_words(old: _ByWord, gone: Iterable[Relation], added: Iterable[Relation]) -> _ByWord:
    new = dict(old)
    for relation in gone:
        for word in _words_of(relation):
            if others := tuple(each for each in new.pop(word) if each is not relation):
                new[word] = others
    for relation in added:
        for word in _words_of(relation):
            new[word] = (*new.get(word, ()), relation)
    return new


def _words_of(relation: Relation) -> set[str]:
    """The longest in its name, and in that of each of its indexes."""
    indexes = relation.indexes if isinstance(relation, Table) else ()
    names = [relation.name, *(index.name for index in indexes if index.name)]
    return {max(_WORD.findall(fold(name)), key=len, default="") for name in names}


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
