"""Where a table's rows go: what its WITH options say, and what WattDB picks without them."""

import re
from collections.abc import Mapping
from dataclasses import replace

from wattdb_common.errors import InvalidError
from wattdb_master.catalog.buckets import is_integer, scheme_of
from wattdb_master.catalog.definitions import Column, Layout, Table, fold
from wattdb_master.writes.phrases import Phrase, unquoted
from wattdb_master.writes.selections import columns_named

Options = Mapping[str, Phrase]

_NAMES = ("shard_by", "replicated", "sort_by", "copies")
_BOOLEANS = {"": True, "true": True, "false": False}
_LOOKS_LIKE_A_KEY = re.compile(r"(?i:(.*[_ ])?id|.*key|.*_sk)|.*[a-z](Id|ID)")
_COPIES_MAX = 1000


def read_options(listed: Phrase) -> Options:
    options = {}
    for item in listed.split():
        name = fold(item.name())
        if name not in _NAMES:
            raise InvalidError(f"a table has no option {name}; it has {', '.join(_NAMES)}")
        if name in options:
            raise InvalidError(f"the option {name} is given twice")
        item.accept("=")
        options[name] = item
    return options


def first_layout(table: Table, options: Options, default_copies: int | None) -> Layout:
    return changed_layout(table, Layout("auto", _pick_key(table), (), default_copies), options)


def changed_layout(table: Table, layout: Layout, options: Options) -> Layout:
    replicated = _boolean(options["replicated"]) if "replicated" in options else None
    if replicated:
        for name in options.keys() & {"shard_by", "copies"}:
            raise InvalidError(f"a replicated table is whole on every node, and takes no {name}")
        layout = Layout("replicated", sort_by=layout.sort_by)
    elif "shard_by" in options:
        keys = _columns(table, options["shard_by"])
        if len(keys) != 1:
            raise InvalidError("shard_by takes one column")
        layout = replace(layout, kind="sharded", shard_by=keys[0].id)
    elif replicated is not None or (layout.kind == "replicated" and "copies" in options):
        key = _pick_key(table) if layout.shard_by is None else layout.shard_by
        layout = replace(layout, kind="sharded", shard_by=key)
    if "sort_by" in options:
        layout = replace(layout, sort_by=tuple(c.id for c in _columns(table, options["sort_by"])))
    if "copies" in options:
        layout = replace(layout, copies=_copies(options["copies"]))
    return layout


def _pick_key(table: Table) -> int | None:
    """The column that joins and look-ups most likely use. Without one, rows are dealt evenly."""
    keys = sorted(table.unique_keys, key=lambda key: key.kind != "PRIMARY KEY")
    unique = [table.column(key.columns[0]) for key in keys if len(key.columns) == 1]
    in_keys = [table.column(column_id) for key in keys for column_id in key.columns]
    named = [
        column
        for column in [*in_keys, *table.columns]
        if is_integer(column.type)
        and not column.type.endswith("TINYINT")
        and _LOOKS_LIKE_A_KEY.fullmatch(column.name)
    ]
    return next((column.id for column in [*unique, *named] if scheme_of(column)), None)


def _text(value: Phrase) -> str:
    return unquoted(str(value)) if len(value.texts) == 1 else str(value)


def _columns(table: Table, value: Phrase) -> list[Column]:
    """From 'a', 'a, b' or (a, b)."""
    text = _text(value.unbracketed() or value)
    if whole := table.column_named(text):
        return [whole]
    return columns_named(table, [_text(item) for item in Phrase.of(text).split()])


def _boolean(value: Phrase) -> bool:
    if (found := _BOOLEANS.get(fold(_text(value)))) is None:
        raise InvalidError(f"replicated must be true or false, not {value}")
    return found


def _copies(value: Phrase) -> int:
    text = _text(value)
    if not re.fullmatch(r"[0-9]{1,9}", text) or not 1 <= int(text) <= _COPIES_MAX:
        raise InvalidError(f"copies must be a whole number from 1 to {_COPIES_MAX}, not {value}")
    return int(text)
