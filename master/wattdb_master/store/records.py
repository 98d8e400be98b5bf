"""A snapshot as the catalog's records: one for each definition, segment and entry."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from wattdb_common.errors import UnsupportedError
from wattdb_master.catalog import contents, definitions
from wattdb_master.catalog.contents import Change, Entry
from wattdb_master.catalog.snapshot import Definitions, Snapshot

Records = dict[str, bytes | None]
"""Values by key, with None for a record that is to be removed."""

_CLASSES = {
    name: each
    for module in (contents, definitions)
    for name, each in vars(module).items()
    if isinstance(each, type) and is_dataclass(each)
}
_PARTS = ("segments", "deltas", "deletes")


def mappings_of(declared: Definitions) -> dict[str, Mapping[Any, Any]]:
    """Schemas, relations and so on, by the name of their field."""
    return {field.name: getattr(declared, field.name) for field in fields(declared)}


def differences(old: Mapping[Any, Any], new: Mapping[Any, Any]) -> dict[Any, Any]:
    """The new value of each key that has changed, or None if it has gone."""
    keys = () if old is new else old.keys() | new.keys()
    pairs = ((key, old.get(key), new.get(key)) for key in keys)
    return {key: now for key, was, now in pairs if now is not was and now != was}


def records_between(old: Snapshot, new: Snapshot) -> Records:
    records: Records = {}
    before = mappings_of(old.definitions)
    for kind, mapping in mappings_of(new.definitions).items():
        for key, value in differences(before[kind], mapping).items():
            records[f"{kind}/{json.dumps(key)}"] = None if value is None else _encode(value)
    for table_id in old.contents.keys() | new.contents.keys():
        was, now = old.contents.get(table_id), new.contents.get(table_id)
        for kind in _PARTS if was is not now else ():
            gone = {part.id: part for part in getattr(was, kind, ())}
            for part in getattr(now, kind, ()):
                if gone.pop(part.id, None) is None:
                    value = part.message if isinstance(part, Entry) else _encode(part)
                    records[f"{kind}/{table_id}/{part.id}"] = value
            records |= {f"{kind}/{table_id}/{part_id}": None for part_id in gone}
    return records


def snapshot_from(records: Iterable[tuple[str, bytes]]) -> Snapshot:
    mappings = {kind: dict(each) for kind, each in mappings_of(Definitions()).items()}
    parts: dict[str, dict[str, list[Any]]] = defaultdict(lambda: {kind: [] for kind in _PARTS})
    for key, value in sorted(records):
        kind, _, rest = key.partition("/")
        if kind in mappings:
            mappings[kind][_decode(rest)] = _decode(value)
        elif kind in _PARTS:
            table_id, part_id = rest.rsplit("/", 1)
            part = _decode(value) if kind == "segments" else Entry(part_id, value)
            parts[table_id][kind].append(part)
    changes = {
        key: Change(tuple(each["segments"]), tuple(each["deltas"]), tuple(each["deletes"]))
        for key, each in parts.items()
    }
    return Snapshot().changed(Definitions(**mappings), changes)


def _encode(value: object) -> bytes:
    def tagged(each: Any) -> dict[str, Any]:
        return {"@": type(each).__name__} | {f.name: getattr(each, f.name) for f in fields(each)}

    return json.dumps(value, default=tagged, separators=(",", ":")).encode()


def _decode(text: str | bytes) -> Any:
    def rebuilt(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(rebuilt, value))
        if not isinstance(value, dict):
            return value
        members = {name: rebuilt(each) for name, each in value.items()}
        return _CLASSES[members.pop("@")](**members) if "@" in members else members

    try:
        return rebuilt(json.loads(text))
    except (KeyError, TypeError, ValueError) as error:
        raise UnsupportedError(f"this release of WattDB cannot read the catalog: {error}") from None
