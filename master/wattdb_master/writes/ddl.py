"""CREATE, DROP, ALTER and COMMENT ON."""

from collections.abc import Sequence
from dataclasses import replace

from duckdb import _seam

from wattdb_common.errors import ForbiddenError, InvalidError, UnsupportedError
from wattdb_common.quoting import quote_name
from wattdb_master.catalog.definitions import Relation, Table, View
from wattdb_master.catalog.snapshot import Definitions
from wattdb_master.planner import syntax
from wattdb_master.planner.functions import FORBIDDEN_FUNCTIONS
from wattdb_master.writes.alter import alter_table, change_table
from wattdb_master.writes.apply import apply_changes
from wattdb_master.writes.context import Context
from wattdb_master.writes.layouts import Options, first_layout, read_options
from wattdb_master.writes.phrases import Phrase
from wattdb_master.writes.rehearsal import EMPTY_VIEW, rehearse

VERBS = ("create", "drop", "alter", "comment on")

_KINDS = ("table", "view", "recursive view", "schema", "index", "unique index", "column")


def run_definition(context: Context, statement: Phrase) -> int | None:
    """Returns the number of rows written by CREATE TABLE AS."""
    if name := statement.calls(FORBIDDEN_FUNCTIONS):
        raise ForbiddenError(f"the function {name} is not allowed")
    rest = statement.copy()
    verb = rest.expect(*VERBS)
    head = f"{verb} {rest.accept('or replace')}"
    if rest.accept("temp", "temporary", "local", "global"):
        raise UnsupportedError("WattDB has no temporary tables or views")
    if rest.starts_with("sequence") or statement.calls({"nextval"}):
        raise UnsupportedError("WattDB has no sequences: for ids, use UUID DEFAULT uuidv7()")
    if not (kind := rest.accept(*_KINDS)):
        named = " ".join(rest.words[: 1 + rest.starts_with("persistent", "materialized")])
        raise UnsupportedError(f"{verb.upper()} {named.upper()} is not supported")
    if kind == "table" and "references" in rest.copy().until("as").words:
        raise UnsupportedError("WattDB cannot enforce a FOREIGN KEY constraint")

    if verb == "create" and kind == "table":
        return _create_table(context, f"{head} TABLE", rest)
    if verb == "create" and kind.endswith("view"):
        _create_view(context, f"{head} VIEW", rest, recursive=kind != "view")
    elif kind == "schema" and verb != "comment on":
        _change_schemas(context, str(statement))
    elif verb == "alter" and kind == "table":
        alter_table(context, statement)
    else:
        _change_relation(context, statement)
    return None


def create_table(context: Context, sql: str, options: Options) -> Table | None:
    """None if IF NOT EXISTS found one."""
    effect = rehearse(context, sql)
    if not isinstance(effect.new, Table):
        return None
    layout = first_layout(effect.new, options, context.workbench.default_copies)
    table = replace(effect.new, layout=layout)
    context.redefine(effect.old, table)
    return table


def declared(columns: Sequence[tuple[str, str]]) -> str:
    return f"({', '.join(f'{quote_name(name)} {type_name}' for name, type_name in columns)})"


def _create_table(context: Context, head: str, rest: Phrase) -> int | None:
    head += f" {rest.until('(', 'with', 'as', 'partitioned by', 'sorted by')}"
    listed = rest.bracketed() if rest.starts_with("(") else None
    options = read_options(rest.bracketed()) if rest.accept("with") else {}
    if not rest.accept("as"):
        rest.expect_end()
        assert listed is not None
        create_table(context, f"{head} ({listed})", options)
        return None

    is_empty = rest.accept_last("with no data", "with data") == "with no data"
    query = str(rest)
    columns = _columns_of(context, query)
    names = [item.name() for item in listed.split()] if listed else []
    if len(names) > len(columns):
        raise InvalidError("the table is given more column names than its query has columns")
    columns[: len(names)] = [(name, columns[at][1]) for at, name in enumerate(names)]
    before = context.asker
    table = create_table(context, f"{head} {declared(columns)}", options)
    if table is None or is_empty:
        return 0
    stored = ", ".join(column.stored_name for column in table.columns)
    select = f"SELECT * FROM ({query}) AS made({stored})"
    return apply_changes(context, table, before.rows(select))


def _columns_of(context: Context, query: str) -> list[tuple[str, str]]:
    """With unique names, and types that have their collations."""
    select = f"SELECT * FROM ({query})"
    columns = context.columns(select)
    collates = any(
        "collate" in text.lower()
        for text in [query, *(each.sql for each in context.definitions.mentioned_in(query))]
    )
    if not collates:
        return columns
    mirror, settings = context.queries.mirror, context.statement.settings
    with mirror.bound(select, context.definitions, settings) as cursor:
        collations = map(_seam.collation, cursor.sql(select).types)
    return [
        (name, f"{type_name} COLLATE {collation}" if collation else type_name)
        for (name, type_name), collation in zip(columns, collations, strict=True)
    ]


def _create_view(context: Context, head: str, rest: Phrase, *, recursive: bool) -> None:
    head += f" {rest.until('(', 'with', 'as')}"
    names = rest.names() if rest.starts_with("(") else []
    rest.expect("as")
    effect = rehearse(context, f"{head} {EMPTY_VIEW}")
    if not isinstance(view := effect.new, View):
        return
    listed = f"({', '.join(map(quote_name, names))}) " if names else ""
    query = str(rest)
    if recursive:
        name = quote_name(view.name)
        query = f"WITH RECURSIVE {name} {listed}AS ({query}) SELECT * FROM {name}"
    (written,) = syntax.to_sql(context.cursor, [syntax.parse(context.cursor, query)])
    settings = context.statement.settings
    settings = replace(settings, search_path=(view.schema, *settings.search_path))
    if len(names) > len(context.queries.columns(query, context.snapshot, settings)):
        raise InvalidError("the view is given more column names than its query has columns")
    sql = f"{view.sql.removesuffix(f'{EMPTY_VIEW};')}{listed}AS {written};"
    context.redefine(effect.old, replace(view, sql=sql, query=query, columns=tuple(names)))


def _change_schemas(context: Context, sql: str) -> None:
    before = context.definitions
    schemas = rehearse(context, sql, with_schemas_filled=True).schemas
    if schemas != before.schemas:
        kept = {key: each for key, each in before.relations.items() if key[0] in schemas}
        context.transaction.define(Definitions(schemas, kept))


def _change_relation(context: Context, statement: Phrase) -> None:
    effect = rehearse(context, str(statement))
    old, new = effect.old, effect.new
    if isinstance(old, Table) and isinstance(new, Table):
        change_table(context, old, new)
    elif isinstance(old, View) and isinstance(new, View):
        context.redefine(old, _altered_view(old, new))
    elif old:
        context.redefine(old, None)


def _altered_view(old: View, new: Relation) -> View:
    body = Phrase.of(old.sql)
    body.until("(", "as")
    sql = f"{new.sql.removesuffix(f'{EMPTY_VIEW};')}{body};"
    return replace(old, name=new.name, comment=new.comment, sql=sql)
