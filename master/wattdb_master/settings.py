"""One connection's settings, and the SET, RESET and USE statements that change them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from wattdb_common.engine.duck import Cursor, apply_settings, duck_errors
from wattdb_common.errors import ForbiddenError, InvalidError, NotFoundError
from wattdb_common.units import parse_time
from wattdb_master.catalog.definitions import CATALOG_NAME, DEFAULT_SCHEMA, fold
from wattdb_master.catalog.snapshot import Definitions
from wattdb_master.energy.messages import Placement
from wattdb_master.planner.tokens import tokens_of

ENGINE_SETTINGS = (
    "calendar",
    "default_null_order",
    "default_order",
    "ieee_floating_point_ops",
    "integer_division",
    "order_by_non_integer_literal",
    "preserve_identifier_case",
    "scalar_subquery_error_on_multiple_rows",
    "timezone",
)
_OWN_SETTINGS = {
    "debug_plan_seed": "plan_seed",
    "latency_target": "latency_target_s",
    "placement": "placement",
    "result_cache": "result_cache",
    "schema": "search_path",
    "search_path": "search_path",
    "statement_timeout": "statement_timeout_s",
}
_BOOLEANS = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}
_NAME_PART = re.compile(r'"((?:[^"]|"")*)"|([^\s.,"]+)|(,)')


@dataclass(frozen=True)
class Settings:
    engine: Mapping[str, str] = field(default_factory=dict)
    """DuckDB's own, which every node applies."""
    search_path: tuple[str, ...] = (DEFAULT_SCHEMA,)
    placement: Placement = "auto"
    latency_target_s: float | None = None
    statement_timeout_s: float | None = None
    result_cache: bool = True
    plan_seed: int | None = None
    """Picks among the valid plans at random, so that tests meet them all on little data."""

    @property
    def meaning(self) -> tuple[object, ...]:
        """Equal for settings under which a statement has the same plan."""
        return *sorted(self.engine.items()), self.search_path, self.placement

    def as_text(self) -> dict[str, str]:
        """By the names and in the forms that SET takes."""
        own = {
            "latency_target": f"{self.latency_target_s or 0:g}s",
            "placement": self.placement,
            "result_cache": str(self.result_cache).lower(),
            "schema": self.search_path[0],
            "statement_timeout": f"{self.statement_timeout_s or 0:g}s",
        }
        return {**self.engine, **own}


def changed_settings(
    settings: Settings, sql: str, defaults: Settings, cursor: Cursor, definitions: Definitions
) -> Settings:
    """`cursor` is a scratch one, on which values are tried."""
    name, value = _name_and_value(sql)
    if name in ENGINE_SETTINGS:
        engine = {key: each for key, each in settings.engine.items() if key != name}
        if value is not None:
            with duck_errors():
                apply_settings(cursor, {name: value})
            engine[name] = value
        return replace(settings, engine={**defaults.engine, **engine})
    if name not in _OWN_SETTINGS:
        known = ", ".join(sorted({*ENGINE_SETTINGS, *_OWN_SETTINGS} - {"debug_plan_seed"}))
        raise ForbiddenError(f"{name} cannot be set; a connection can set {known}")
    attribute = _OWN_SETTINGS[name]
    parsed = getattr(defaults, attribute) if value is None else _parse(name, value, definitions)
    return replace(settings, **{attribute: parsed})


def _name_and_value(sql: str) -> tuple[str, str | None]:
    verb, *rest = (token.text for token in tokens_of(sql) if token.text != ";")
    if fold(verb) == "use":
        return "schema", "".join(rest)
    scope = fold(rest[0])
    if scope in ("global", "variable") and len(rest) > 1:
        raise ForbiddenError(f"SET {scope.upper()} is not allowed: settings are a connection's own")
    if scope in ("session", "local") and len(rest) > 1:
        rest = rest[1:]
    if list(map(fold, rest[:2])) == ["time", "zone"]:
        rest = ["timezone", *rest[2:]]
    name, *value = rest
    if value and fold(value[0]) in ("=", "to"):
        value = value[1:]
    text = "".join(each[1:-1].replace("''", "'") if each[0] == "'" else each for each in value)
    reset = not value or fold(value[0]) in ("default", "null", "local")
    return fold(name.strip('"')), None if reset else text


def _parse(name: str, value: str, definitions: Definitions) -> Any:
    match name:
        case "schema" | "search_path":
            return _search_path(value, definitions)
        case "latency_target" | "statement_timeout":
            return None if value == "0" else parse_time(value) or None
        case "placement" if fold(value) in get_args(Placement):
            return fold(value)
        case "result_cache" if fold(value) in _BOOLEANS:
            return _BOOLEANS[fold(value)]
        case "debug_plan_seed" if value.isdecimal():
            return int(value)
    expected = {"placement": "auto, storage or processing", "result_cache": "true or false"}
    raise InvalidError(f"{name} must be {expected.get(name, 'a whole number')}, not {value!r}")


def _search_path(value: str, definitions: Definitions) -> tuple[str, ...]:
    paths: list[list[str]] = [[]]
    for quoted, bare, comma in _NAME_PART.findall(value):
        if comma:
            paths.append([])
        else:
            paths[-1].append(fold(bare or quoted.replace('""', '"')))
    schemas = []
    for path in filter(None, paths):
        if path[0] == CATALOG_NAME and (len(path) > 1 or CATALOG_NAME not in definitions.schemas):
            path = path[1:] or [DEFAULT_SCHEMA]
        if len(path) > 1 or path[0] not in definitions.schemas:
            raise NotFoundError(f"there is no schema named {'.'.join(path)}")
        schemas.append(definitions.schemas[path[0]])
    return tuple(schemas) or (DEFAULT_SCHEMA,)
