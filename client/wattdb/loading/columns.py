"""Deciding which of a file's columns goes where in the table, and how its values are read."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import duckdb

from wattdb.loading import spellings
from wattdb.loading.data_file import Column, Content, DataFile, excerpt
from wattdb.loading.options import DateOrder, DecimalMark, ReadOptions
from wattdb.loading.spellings import Convention, Spelling
from wattdb.loading.survey import Finding, Survey
from wattdb_common.errors import InvalidError

_OPTIONS = {
    DecimalMark: "--decimal point or --decimal comma",
    DateOrder: "--date-order dmy or --date-order mdy",
}
# A column whose type differs between files gets the first of these that holds them all.
_WIDER_TYPES = {
    "BIGINT": {"TINYINT", "SMALLINT", "INTEGER", "BIGINT"},
    "DOUBLE": {"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE"},
    "TIMESTAMP": {"DATE", "TIMESTAMP"},
    "TIMESTAMP_NS": {"DATE", "TIMESTAMP", "TIMESTAMP_NS"},
}


@dataclass(frozen=True)
class Target:
    """The table. Its columns are looked up by their names in lower case."""

    name: str
    exists: bool
    names: Mapping[str, str]
    types: Mapping[str, str]
    """All of an existing table's types, or those that the user gave for a new one."""


@dataclass
class _Field:
    """One column of one file."""

    file: DataFile
    survey: Survey
    index: int
    name: str
    finding: Finding | None
    """None if its values go in as they are."""

    @property
    def column(self) -> Column:
        return self.file.columns[self.index]

    @property
    def spelling(self) -> Spelling | None:
        return self.finding.fitting[0] if self.finding and self.finding.fitting else None

    def place(self, value: str) -> str:
        place = self.file.place(self.index, value) or self.file.name
        return f"{place}: {excerpt(value)} in column {self.name}"


@dataclass(frozen=True)
class Reading:
    """A file, and SQL over its rows for each column of the table that it fills."""

    file: DataFile
    row_count: int
    values: dict[str, str]


def plan_readings(
    files: list[DataFile],
    target: Target,
    engine: duckdb.DuckDBPyConnection,
    options: ReadOptions,
    notify: Callable[[str], None],
) -> tuple[dict[str, str], list[Reading]]:
    """The name and type of each column that the files fill, and how to read each file."""
    surveys = {file: Survey(file, engine, options.nulls) for file in files}
    by_file = {file: _fields(file, survey, target, options) for file, survey in surveys.items()}
    fields = [field for file in files for field in by_file[file]]
    _settle_disputes(fields)

    by_name: dict[str, list[_Field]] = {}
    for field in fields:
        by_name.setdefault(field.name.casefold(), []).append(field)
    if unknown := [] if target.exists else sorted(target.types.keys() - by_name.keys()):
        raise InvalidError(f"--type names the column {unknown[0]}, which no file has")
    names = {key: target.names.get(key, group[0].name) for key, group in by_name.items()}
    types = {key: target.types.get(key) or _common_type(group) for key, group in by_name.items()}

    readings = []
    for file, survey in surveys.items():
        file.remark(survey.remarks, notify)
        values = {}
        for field in by_file[file]:
            key = field.name.casefold()
            _remark(field, types[key], notify)
            values[names[key]] = _value(field, types[key])
        if missing := [name for name in (target.names or names).values() if name not in values]:
            notify(f"{file.name} has no column {', '.join(missing)}; its rows get the default")
        ordered = {name: values[name] for name in names.values() if name in values}
        readings.append(Reading(file, survey.row_count, ordered))
    return {names[key]: type_ for key, type_ in types.items()}, readings


def _fields(file: DataFile, survey: Survey, target: Target, options: ReadOptions) -> list[_Field]:
    fields = [
        _Field(file, survey, index, name, _to_find(index, column, name, target, options))
        for index, (column, name) in enumerate(zip(file.columns, _names(file, target), strict=True))
    ]
    _check_names([field for field in fields if field.column.name], target)
    survey.run([field.finding for field in fields if field.finding])
    # A column with neither a name nor a value is only a stray delimiter.
    fields = [field for field in fields if not _is_stray(field, target)]
    _check_names(fields, target)
    for field in fields:
        finding, type_ = field.finding, target.types.get(field.name.casefold())
        if type_ and finding and not finding.empty and not finding.fitting:
            raise InvalidError(f"{field.place(survey.first_misfit(finding))} does not fit {type_}")
    return fields


def _names(file: DataFile, target: Target) -> list[str]:
    """With no header at all, an existing table's columns are filled in order."""
    names = [column.name and column.name.strip() for column in file.columns]
    if target.exists and not any(names):
        if len(names) < len(target.names):
            raise InvalidError(
                f"{file.name} has no header, and {len(names)} fields for "
                f"the {len(target.names)} columns of {target.name}"
            )
        names[: len(target.names)] = target.names.values()
    return [name or f"column{index}" for index, name in enumerate(names)]


def _is_stray(field: _Field, target: Target) -> bool:
    if field.column.name or field.name.casefold() in target.types or not field.finding:
        return False
    return field.finding.empty and not field.finding.null_marker


def _check_names(fields: list[_Field], target: Target) -> None:
    counts = Counter(field.name.casefold() for field in fields)
    for field in fields:
        if counts[field.name.casefold()] > 1:
            raise InvalidError(f"{field.file.name} has two columns named {field.name}")
        if target.exists and field.name.casefold() not in target.names:
            hint = "" if field.column.name else " (it has no name in the file)"
            raise InvalidError(
                f"{field.file.name} has a column {excerpt(field.name)}{hint}, which {target.name} "
                f"does not; its columns are {', '.join(target.names.values())}"
            )


def _to_find(
    index: int, column: Column, name: str, target: Target, options: ReadOptions
) -> Finding | None:
    wanted = target.types.get(name.casefold())
    if wanted == column.type or (wanted is None and column.content is Content.TYPED):
        return None
    if wanted is None:
        candidates = spellings.to_infer(options, dates_only=column.content is Content.STRING)
    elif column.type == "VARCHAR":
        candidates = spellings.of_type(wanted, options)
    else:
        candidates = (spellings.converted(Spelling(column.type, "$v"), wanted),)
    return Finding(index, candidates, is_text=column.type == "VARCHAR")


def _settle_disputes(fields: list[_Field]) -> None:
    """Where two conventions fit a column, follow the columns that only one of them fits."""
    findings = [(field, field.finding) for field in fields if field.finding]
    certain: dict[DataFile | None, set[Convention | None]] = {None: set()}
    for field, finding in findings:
        if len(finding.fitting) == 1:
            for scope in (field.file, None):
                certain.setdefault(scope, set()).add(finding.fitting[0].convention)

    for field, finding in findings:
        if len(finding.fitting) < 2:
            continue
        if finding.disputed is None:
            finding.fitting = [replace(finding.fitting[0], convention=None)]
            continue
        backed = [s for s in finding.fitting if s.convention in certain.get(field.file, ())]
        if "," not in finding.disputed and field.file.writes_decimal_points and len(backed) != 1:
            backed = [s for s in finding.fitting if s.convention is DecimalMark.POINT]
        backed = backed or [s for s in finding.fitting if s.convention in certain[None]]
        if len(backed) != 1:
            convention = finding.fitting[0].convention
            assert convention is not None
            raise InvalidError(
                f"{field.place(finding.disputed)} is ambiguous; "
                f"say how to read it with {_OPTIONS[type(convention)]}"
            )
        finding.fitting = backed


def _common_type(fields: list[_Field]) -> str:
    types = {
        field.spelling.type if field.spelling else field.column.type
        for field in fields
        if not (field.finding and field.finding.empty)
    }
    if len(types) == 1:
        return types.pop()
    wider = [wide for wide, held in _WIDER_TYPES.items() if types and types <= held]
    if wider or all(field.column.type == "VARCHAR" for field in fields):
        return [*wider, "VARCHAR"][0]
    name = fields[0].name
    raise InvalidError(
        f"column {name} has the types {' and '.join(sorted(types))} in different files; "
        f"choose one with --type {name}=TYPE"
    )


def _value(field: _Field, type_: str) -> str:
    if field.column.type != "VARCHAR":
        return f"c{field.index}::{type_}"
    text = field.survey.text(field.index)
    if field.finding is None or type_ == "VARCHAR":
        return f"{text}::{type_}"
    return f"({field.spelling.unchecked_sql(text) if field.spelling else 'NULL'})::{type_}"


def _remark(field: _Field, type_: str, notify: Callable[[str], None]) -> None:
    """Tell of every reading that the user might not expect."""
    finding, spelling = field.finding, field.spelling
    if finding is None or not finding.is_text:
        return
    if type_ != "VARCHAR":
        if finding.null_marker:
            notify(f"{field.place(finding.null_marker)} is read as NULL")
        if (
            spelling
            and spelling.convention is DecimalMark.COMMA
            and field.file.writes_decimal_points
        ):
            notify(f"{field.file.name}: column {field.name} is read with decimal commas")
    elif spelling:
        notify(
            f"{field.file.name}: column {field.name} is loaded as text, "
            f"because it is not {spelling.type} in every file"
        )
    elif finding.nearest and finding.mostly_fits:
        misfit = field.survey.first_misfit(finding)
        # Codes are text as a matter of course.
        if not (misfit.isascii() and misfit.isdigit()):
            notify(
                f"{field.place(misfit)} does not fit {finding.nearest.type}, "
                "so the column is loaded as text"
            )
