"""From the text of a SELECT to a plan. DuckDB binds and optimises it."""

import sys
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace

import duckdb
import pyarrow as pa
from duckdb import _seam

from wattdb_common.engine import batches
from wattdb_common.engine.duck import Cursor
from wattdb_common.errors import InvalidError, NotFoundError, UnsupportedError
from wattdb_master.cache import Cache
from wattdb_master.catalog.contents import ROW_ID
from wattdb_master.catalog.definitions import CATALOG_NAME, fold
from wattdb_master.catalog.snapshot import Definitions, Snapshot
from wattdb_master.execution.plain_types import plain_schema
from wattdb_master.planner import syntax, tree
from wattdb_master.planner.carry_row_ids import carry_row_ids
from wattdb_master.planner.collations import sensitive_function, strip_collations
from wattdb_master.planner.constants import Constants, lift_constants
from wattdb_master.planner.drop_sorts import drop_sorts
from wattdb_master.planner.fold_session import OWN_TEXT, fold_session
from wattdb_master.planner.forms import KnownForm, KnownForms, form_key, literals_of
from wattdb_master.planner.look_ups import Keys, LookUp, keys_of, look_up_of
from wattdb_master.planner.mirror import Mirror
from wattdb_master.planner.narrow_decimals import narrow_decimals
from wattdb_master.planner.parameters import Values, with_literals
from wattdb_master.planner.plan import ClusterPlan, MasterPlan, Plan
from wattdb_master.planner.prune_columns import prune_columns
from wattdb_master.planner.read_expressions import ExpressionReader, UnreadableError
from wattdb_master.planner.read_plan import PlanReader
from wattdb_master.planner.references import References, find_references
from wattdb_master.planner.samples import Samples
from wattdb_master.planner.skip_segments import wanted_by_scans
from wattdb_master.planner.syntax import Node
from wattdb_master.planner.template import OPERATOR_BYTES, Template
from wattdb_master.planner.tree import Operator
from wattdb_master.planner.unmark_joins import unmark_joins
from wattdb_master.settings import Settings

SystemTables = Mapping[str, Callable[[], pa.Table]]

_TEMPLATES_BYTES_MAX = 32_000_000
_LOOK_UPS_BYTES_MAX = 8_000_000
# DuckDB allows 1,000 levels of nesting, and reading one takes several frames.
_FRAMES_MAX = 12_000
_NOT_EXPORTED = "a plan that DuckDB does not export"


@dataclass
class Checked:
    """A query that reads only what it may."""

    sql: str
    query: Node
    references: References
    system_tables: dict[str, str]


class Binder:
    def __init__(self, mirror: Mirror, samples: Samples, system_tables: SystemTables) -> None:
        sys.setrecursionlimit(_FRAMES_MAX)
        self._mirror = mirror
        self._samples = samples
        self._system_tables = system_tables
        self._known_forms = KnownForms()
        self._latest_plans: Cache[ClusterPlan] = Cache(_TEMPLATES_BYTES_MAX)
        """By their exported text, less its constants."""
        self._look_ups: Cache[LookUp] = Cache(_LOOK_UPS_BYTES_MAX)

    def check(self, sql: str, definitions: Definitions, settings: Settings) -> Checked:
        with self._mirror.cursor() as cursor:
            query = syntax.parse(cursor, sql)
            references = find_references(cursor, query, definitions, settings.search_path)
            system_tables = self._rename_system_tables(query, references)
            if system_tables:
                (sql,) = syntax.to_sql(cursor, [query])
        # The line ends, so that no comment swallows what is put around the query.
        return Checked(sql.rstrip().rstrip(";") + "\n", query, references, system_tables)

    def register(self, cursor: Cursor, system_tables: Mapping[str, str]) -> None:
        for name, table in system_tables.items():
            cursor.register(name, self._system_tables[table]())

    def signature(self, sql: str, definitions: Definitions, settings: Settings) -> _seam.Signature:
        """Parameters are left open."""
        checked = self.check(sql, definitions, settings)
        everything = bool(checked.references.system)
        with self._mirror.bound(sql, definitions, settings, everything=everything) as cursor:
            self.register(cursor, checked.system_tables)
            return _bind(cursor, checked.sql)

    def plan(self, sql: str, values: Values, snapshot: Snapshot, settings: Settings) -> Plan:
        definitions = snapshot.definitions
        filled = with_literals(sql, values) if values else sql
        reason = checked = None
        key = form_key(filled, definitions, settings)
        if not (form := self._known_forms.get(key)):
            checked = self.check(filled, definitions, settings)
            references = checked.references
            reason = _reason_not_to_export(references, settings)
            unrepeatable = references.words & self._mirror.functions.unrepeatable
            repeatable = not (unrepeatable or references.samples or references.system)
            starts, path = list(literals_of(filled)), settings.search_path
            is_plain = repeatable and not references.reads_view
            keys = keys_of(checked.query, starts, definitions, path) if is_plain else {}
            form = KnownForm(repeatable, keys)
            if reason is None:
                self._known_forms.put(key, filled, references, form)
        plan: Plan
        try:
            if reason:
                raise UnreadableError(reason)
            plan = self._plan_with_keys(key, form.keys, sql, values, filled, snapshot, settings)
        except UnreadableError as error:
            plan = self._plan_as_written(
                sql, values, filled, snapshot, settings, str(error), checked
            )
        plan.repeatable = form.repeatable
        return plan

    def _plan_with_keys(
        self,
        form: Hashable,
        keys: Keys,
        sql: str,
        values: Values,
        filled: str,
        snapshot: Snapshot,
        settings: Settings,
    ) -> ClusterPlan:
        literals = list(literals_of(filled).values()) if keys else []
        if not (keys and all(key.takes(literals[at]) for at, key in keys.items())):
            return self._plan_exported(sql, values, filled, snapshot, settings)
        others = tuple(literal for at, literal in enumerate(literals) if at not in keys)
        cache_key = form, others, sql if values else None
        if look_up := self._look_ups.get(cache_key):
            constants = look_up.constants(literals)
            if look_up.plan.template.fits(snapshot, constants):
                with self._mirror.cursor() as cursor:
                    return _with_constants(cursor, look_up.plan, constants)
        plan = self._plan_exported(sql, values, filled, snapshot, settings)
        if look_up := look_up_of(keys, literals, plan):
            size_bytes = len(plan.template.operators) * OPERATOR_BYTES + len(filled) * 20
            self._look_ups.put(cache_key, look_up, size_bytes)
        return plan

    def _plan_exported(
        self, sql: str, values: Values, filled: str, snapshot: Snapshot, settings: Settings
    ) -> ClusterPlan:
        with self._mirror.bound(sql, snapshot.definitions, settings) as cursor:
            try:
                ((_, exported),) = cursor.execute(f"EXPLAIN (SQL) {filled}").fetchall()
            except duckdb.Error:
                raise UnreadableError(_NOT_EXPORTED) from None
            text, constants = lift_constants(exported)
            key = text, sql if values else None, snapshot.definitions, settings.meaning
            like = self._latest_plans.get(key)
            if like and like.template.fits(snapshot, constants):
                return _with_constants(cursor, like, constants)
            columns, schema = _result_of(cursor, filled, sql, values)
            root = self._read_export(cursor, text, snapshot.definitions, len(columns))
            template = Template(root, snapshot, self._samples, constants)
            plan = ClusterPlan(
                columns=columns,
                schema=schema,
                template=template,
                constants=constants,
                wanted=wanted_by_scans(cursor, template.scans, constants),
            )
        size_bytes = len(template.operators) * OPERATOR_BYTES + len(text) * 20
        self._latest_plans.put(key, plan, size_bytes)
        return plan

    def _plan_as_written(
        self,
        sql: str,
        values: Values,
        filled: str,
        snapshot: Snapshot,
        settings: Settings,
        reason: str,
        checked: Checked | None,
    ) -> Plan:
        definitions = snapshot.definitions
        checked = checked or self.check(filled, definitions, settings)
        references = checked.references
        reads_catalog = len(references.system) > len(checked.system_tables)
        with self._mirror.bound(sql, definitions, settings, everything=reads_catalog) as cursor:
            self.register(cursor, checked.system_tables)
            # Where sys was renamed, the text with parameters no longer binds.
            named = {} if checked.system_tables else values
            inline_tables = {}
            if references.tables and references.system:
                _bind(cursor, checked.sql)
                inline_tables = _answer_system_parts(cursor, references)
            columns, schema = _result_of(cursor, checked.sql, sql, named)
            if not references.tables:
                return MasterPlan(
                    columns=columns,
                    schema=schema,
                    sql=checked.sql,
                    reads_catalog=reads_catalog,
                    generates=references.generates,
                    system_tables=checked.system_tables,
                )
            fold_session(cursor, checked.query, (table for _, table in references.tables), sql)
            expressions = ExpressionReader(self._mirror.functions)
            reader = PlanReader(expressions, definitions)
            root = reader.as_written(checked.query, references, len(columns), reason)
            expressions.finish(cursor)
            template = Template(root, snapshot, self._samples, Constants())
            return ClusterPlan(
                columns=columns,
                schema=schema,
                template=template,
                constants=Constants(),
                wanted=wanted_by_scans(cursor, template.scans, Constants()),
                inline_tables=inline_tables,
            )

    def _read_export(
        self, cursor: Cursor, exported: str, definitions: Definitions, width: int
    ) -> Operator:
        try:
            query = syntax.parse(cursor, exported)
        except UnsupportedError:
            raise UnreadableError(_NOT_EXPORTED) from None
        if "DECIMAL" in exported:
            narrow_decimals(query)
        collated = "COLLATE" in exported and strip_collations(query)
        expressions = ExpressionReader(self._mirror.functions)
        root = PlanReader(expressions, definitions).exported(query, width)
        drop_sorts(root)
        prune_columns(root)
        unmark_joins(root)
        carry_row_ids(root, expressions.new_column(ROW_ID))
        scans = [each for each in tree.operators(root) if isinstance(each, tree.Scan)]
        collated |= any(column.collation for scan in scans for column in scan.sources.values())
        if collated and (name := sensitive_function(query, self._mirror.functions)):
            raise UnreadableError(f"{name} beside a collation")
        expressions.finish(cursor)
        return root

    def _rename_system_tables(self, query: Node, references: References) -> dict[str, str]:
        renamed = {}
        for node in [inner for outer in references.system for inner in syntax.walk(outer)]:
            if node.get("type") != "BASE_TABLE":
                continue
            *qualifiers, name = map(fold, syntax.path_of(node))
            if qualifiers not in (["sys"], [CATALOG_NAME, "sys"]):
                continue
            if name not in self._system_tables:
                known = ", ".join(sorted(self._system_tables))
                raise NotFoundError(f"there is no table sys.{name}; sys has {known}")
            renamed[f"sys.{name}"] = name
            replacement = {**syntax.table_reference(f"sys.{name}"), "alias": name}
            syntax.overwrite(node, replacement, keep=["alias", "column_name_alias", "sample"])
        for node in syntax.walk(query) if renamed else ():
            if len(path := node.get("column_names", ())) > 2 and fold(path[0]) == "sys":
                node["column_names"] = path[1:]
        return renamed


def _with_constants(cursor: Cursor, plan: ClusterPlan, constants: Constants) -> ClusterPlan:
    wanted = wanted_by_scans(cursor, plan.template.scans, constants)
    return replace(plan, constants=constants, wanted=wanted, key=None)


def _reason_not_to_export(references: References, settings: Settings) -> str | None:
    if not (references.tables or (references.generates and settings.placement == "processing")):
        return "no stored table"
    if references.system:
        return "a join with the catalog"
    if OWN_TEXT in references.words:
        return "a query that asks for its own text"
    return "an aggregate's exported state" if references.exports_state else None


def _result_of(
    cursor: Cursor, filled: str, sql: str, values: Values
) -> tuple[list[tuple[str, str]], pa.Schema]:
    """The columns of a query, and their schema for a client."""
    signature = _bind(cursor, filled)
    if signature.parameters:
        raise InvalidError(f"no value was given for the parameter ${signature.parameters[0][0]}")
    # A column is named after its parameter, not after the value.
    names = _seam.bind(cursor, sql, values=values).names if values else signature.names
    columns = list(zip(names, map(str, signature.types), strict=True))
    batches.use_plain_types(cursor)
    return columns, plain_schema(cursor, columns)


def _bind(cursor: Cursor, sql: str) -> _seam.Signature:
    try:
        return _seam.bind(cursor, sql)
    except duckdb.PermissionException:
        # DuckDB takes a name that looks like a file's for one.
        raise NotFoundError(
            "there is no table of that name: SQL reads only tables, and `wattdb load` reads files"
        ) from None


def _answer_system_parts(cursor: Cursor, references: References) -> dict[str, bytes]:
    """Replace each part that only the master can answer with a table that travels to a node."""
    answers = {}
    for number, node in enumerate(references.system):
        alias = node.get("alias") or node.get("table_name") or f"catalog {number}"
        (sql,) = syntax.to_sql(cursor, [syntax.select_all(node)])
        rows = batches.read_lossless(cursor, sql, 100_000).read_all()
        name = f"catalog {number}"
        answers[name] = batches.encode(rows, compress=True)
        syntax.overwrite(node, {**syntax.table_reference(name), "alias": alias})
    return answers
