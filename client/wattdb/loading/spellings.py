"""The ways in which people write numbers, dates and truth values, as SQL that reads each."""

from dataclasses import dataclass, replace

from wattdb.loading.options import DateOrder, DecimalMark, ReadOptions
from wattdb_common.quoting import quote_text

Convention = DecimalMark | DateOrder


@dataclass(frozen=True)
class Spelling:
    type: str
    template: str
    """SQL for the value of the text $v, or NULL if it is not written this way."""
    convention: Convention | None = None
    """Set where the same text could mean something else under the opposite convention."""
    is_cast: bool = False
    """A text that is written this way has the value of DuckDB's own cast."""

    def sql(self, text: str) -> str:
        return self.template.replace("$v", text)

    def unchecked_sql(self, text: str) -> str:
        """For a text that is known to be written this way, or to stand for no value."""
        return _cast(text, self.type) if self.is_cast else self.sql(text)


def _formats(*formats: str) -> str:
    return "[" + ", ".join(map(quote_text, formats)) + "]"


_SPACES = r" \x{a0}\x{202f}\x{2009}"
_NAMED_MONTHS = [
    format_.replace("M", month)
    for format_ in ("%d M %Y", "%d-M-%Y", "%d. M %Y", "M %d, %Y", "M %d %Y", "%d/M/%Y")
    for month in ("%b", "%B")
]
_CLOCK = r"(?:T|,? +)(\d\d?:\d\d(?::\d\d(?:\.\d{1,6})?)?(?: ?[AaPp][Mm])?)$"

# DuckDB's casts alone are too forgiving: they round 1.5 to an integer, read 1_0 as ten, and take
# 1/2/24 for a day in the year 24.
MACROS = rf"""
CREATE MACRO signed(t) AS
    regexp_replace(regexp_replace(t, '^\((.*)\)$|^(.*\d)-$', '-\1\2'), '^[−–]', '-');

CREATE MACRO plain_number(t) AS CASE WHEN
    regexp_full_match(t, '[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?)', 'i') THEN t END;

CREATE MACRO ungrouped(t, separators, mark) AS CASE
    WHEN regexp_full_match(t, '[-+]?[1-9]\d{{0,2}}([' || separators || ']\d{{3}})+(['
                              || mark || ']\d+)?')
    THEN regexp_replace(t, '[' || separators || ']', '', 'g') ELSE t END;

CREATE MACRO point_number(t) AS plain_number(ungrouped(signed(trim(t)), ',''’{_SPACES}', '.'));

CREATE MACRO comma_number(t) AS
    plain_number(translate(ungrouped(signed(trim(t)), '.''’{_SPACES}', ','), ',.', '.,'));

-- Leading zeros, telephone numbers and more digits than a DOUBLE holds.
CREATE MACRO is_code(t) AS
    regexp_matches(t, '^[-+]?0\d|^\+\d{{7,}}$|^[-+]?\d{{16,}}(\.\d*[1-9]\d*)?$')
    OR (isinf(TRY_CAST(t AS DOUBLE)) AND regexp_matches(t, '\d'));

CREATE MACRO calendar_day(t, long_years, short_years) AS CASE
    WHEN regexp_full_match(t, '\d{{4}}[-/.]\d\d?[-/.]\d\d?')
        THEN try_strptime(t, {_formats("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d")})
    WHEN regexp_full_match(t, '\d\d?\.\d\d?\.\d{{4}}') THEN try_strptime(t, '%d.%m.%Y')
    WHEN regexp_full_match(t, '\d\d\.\d\d\.\d\d') THEN try_strptime(t, '%d.%m.%y')
    WHEN regexp_full_match(t, '\d\d?[-/]\d\d?[-/]\d{{4}}')
        THEN try_strptime(replace(t, '-', '/'), long_years)
    WHEN regexp_full_match(t, '\d\d?/\d\d?/\d\d') THEN try_strptime(t, short_years)
    WHEN regexp_full_match(t, '\d\d?-[A-Za-z]{{3}}-\d\d') THEN try_strptime(t, '%d-%b-%y')
    WHEN regexp_matches(t, '[A-Za-z].*\d{{4}}$') THEN try_strptime(t, {_formats(*_NAMED_MONTHS)})
    END::DATE;

CREATE MACRO clock(t) AS CASE
    WHEN regexp_full_match(t, '\d\d?:\d\d(:\d\d(\.\d{{1,6}})?)?') THEN TRY_CAST(t AS TIME)
    ELSE try_strptime(upper(replace(t, ' ', '')), ['%I:%M:%S%p', '%I:%M%p'])::TIME END;

CREATE MACRO moment(t, long_years, short_years) AS
    calendar_day(regexp_replace(t, '{_CLOCK}', ''), long_years, short_years)
    + CASE WHEN contains(t, ':') THEN clock(regexp_extract(t, '{_CLOCK}', 1)) ELSE TIME '00:00' END;
"""  # noqa: RUF001 (the look-alike minus signs and apostrophes are meant)

_NUMBERS = {DecimalMark.POINT: "point_number($v)", DecimalMark.COMMA: "comma_number($v)"}
_ORDERS = {
    DateOrder.DAY_FIRST: "'%d/%m/%Y', '%d/%m/%y'",
    DateOrder.MONTH_FIRST: "'%m/%d/%Y', '%m/%d/%y'",
}
_ISO = r"\d{4}-\d\d-\d\d"
_TIMESTAMPTZ = "TIMESTAMP WITH TIME ZONE"
_INTEGERS = {
    f"{sign}{size}"
    for sign in ("", "U")
    for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT")
}


def _when(condition: str, value: str) -> str:
    return f"CASE WHEN {condition} THEN {value} END"


def _cast(text: str, type_: str) -> str:
    return f"TRY_CAST({text} AS {type_})"


def _cast_if(condition: str, type_: str) -> Spelling:
    return Spelling(type_, _when(condition, _cast("$v", type_)), is_cast=True)


def _matching(pattern: str, type_: str) -> Spelling:
    return _cast_if(f"regexp_full_match($v, '{pattern}')", type_)


def _as_printed(type_: str) -> Spelling:
    """Exactly as DuckDB writes the type, which is far quicker to check than any pattern."""
    return _cast_if(f"{_cast('$v', type_)}::VARCHAR = $v", type_)


def _numbers(type_: str, condition: str) -> list[Spelling]:
    """Under each convention, the numbers that meet a condition on their plain form, $n."""
    return [
        Spelling(type_, _when(condition.replace("$n", number), _cast(number, type_)), mark)
        for mark, number in _NUMBERS.items()
    ]


def _dates(options: ReadOptions) -> list[Spelling]:
    """Stated format first, then days, then moments."""
    spellings = []
    if format_ := options.date_format:
        has_clock = any(f"%{code}" in format_.replace("%-", "%") for code in "HIcX")
        type_ = _TIMESTAMPTZ if "%z" in format_ else "TIMESTAMP" if has_clock else "DATE"
        spellings.append(Spelling(type_, f"try_strptime($v, {quote_text(format_)})::{type_}"))
    return [
        *spellings,
        _matching(_ISO, "DATE"),
        *(Spelling("DATE", f"calendar_day(trim($v), {f})", order) for order, f in _ORDERS.items()),
        _matching(_ISO + r"([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?", "TIMESTAMP"),
        *(Spelling("TIMESTAMP", f"moment(trim($v), {f})", order) for order, f in _ORDERS.items()),
        _matching(_ISO + r"[ T]\d\d:\d\d:\d\d(\.\d{1,9})?", "TIMESTAMP_NS"),
        _matching(_ISO + r"[ T]\d\d:\d\d:\d\d(\.\d+)? ?(Z|UTC|[-+]\d\d(:?\d\d)?)", _TIMESTAMPTZ),
    ]


def to_infer(options: ReadOptions, *, dates_only: bool) -> tuple[Spelling, ...]:
    """The spellings to try on a column of no known type, the narrowest first."""
    spellings = _dates(options)
    if not dates_only:
        fraction = r"-?(0|[1-9]\d{0,14})(\.\d+)?"
        # A stated format comes before numbers, since it may be all digits.
        stated = int(bool(options.date_format))
        spellings = [
            *spellings[:stated],
            _as_printed("BIGINT"),
            *_numbers("BIGINT", r"regexp_full_match($n, '[-+]?\d+') AND NOT is_code($n)"),
            replace(_matching(fraction, "DOUBLE"), convention=DecimalMark.POINT),
            *_numbers("DOUBLE", "NOT is_code($n)"),
            Spelling(
                "BOOLEAN", "CASE lower(trim($v)) WHEN 'true' THEN true WHEN 'false' THEN false END"
            ),
            *spellings[stated:],
            Spelling("TIME", _when(r"regexp_matches($v, '^\d\d:.*:|[mM]$')", "clock(trim($v))")),
        ]
    return _allowed(spellings, options)


def of_type(type_: str, options: ReadOptions) -> tuple[Spelling, ...]:
    """The spellings that text may have in a column of this type."""
    cast = Spelling(type_, _cast("trim($v)", type_))
    if type_ in _INTEGERS:
        whole = r"$n::DOUBLE % 1 = 0 AND NOT regexp_matches($n, '\.\d*[1-9]\d*$')"
        spellings = [_as_printed(type_), *_numbers(type_, whole)]
    elif type_ in ("FLOAT", "DOUBLE") or (type_.startswith("DECIMAL") and type_.endswith(")")):
        plain = replace(_matching(r"-?\d+(\.\d+)?", type_), convention=DecimalMark.POINT)
        spellings = [plain, *_numbers(type_, "true")]
    elif type_ == "DATE" or (type_.startswith("TIMESTAMP") and not type_.endswith("]")):
        compact = _when(r"regexp_full_match($v, '\d{8}')", "try_strptime($v, '%Y%m%d')")
        dates = [*_dates(options), Spelling("TIMESTAMP", compact)]
        # DuckDB's cast knows a few more, such as 'infinity', but would drop a time or a zone.
        last = _as_printed(type_)
        if type_ == _TIMESTAMPTZ:
            last = replace(
                cast, template=_when(f"regexp_matches($v, '^{_ISO}|inf')", cast.template)
            )
        spellings = [*(converted(spelling, type_) for spelling in dates), last]
    elif type_ == "TIME":
        spellings = [Spelling(type_, "clock(trim($v))")]
    else:
        spellings = [Spelling(type_, _cast("$v", type_)), cast]
    return _allowed(spellings, options)


def converted(spelling: Spelling, type_: str) -> Spelling:
    """The same values in another type, but for those that would lose a fraction or a time."""
    if spelling.type == type_:
        return spelling
    value = _cast(spelling.template, type_)
    has_more = spelling.type.startswith(("FLOAT", "DOUBLE", "DECIMAL", "TIMESTAMP"))
    if has_more and (type_ in _INTEGERS or type_ == "DATE"):
        value = _when(f"{_cast(value, spelling.type)} = {spelling.template}", value)
    return Spelling(type_, value, spelling.convention)


def _allowed(spellings: list[Spelling], options: ReadOptions) -> tuple[Spelling, ...]:
    refused = {
        convention
        for stated in (options.decimal, options.date_order)
        if stated
        for convention in type(stated)
        if convention is not stated
    }
    return tuple(spelling for spelling in spellings if spelling.convention not in refused)
