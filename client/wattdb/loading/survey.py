"""Finding which spellings fit every value of each column of a file.

Trying every spelling on every value would take many times as long as the load. So all are tried
on a little evidence, and only the best on the whole file. A value that it fails on joins the
evidence, and so on until none fails. A clean file is read once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import duckdb

from wattdb.loading.data_file import DataFile
from wattdb.loading.spellings import Spelling
from wattdb_common.quoting import quote_text

_SAMPLE_ROWS = 200
_NO_VALUE = ("NULL", r"\N", "NA", "N/A", "#N/A")


@dataclass
class Finding:
    """What is known of one column."""

    index: int
    spellings: tuple[Spelling, ...]
    is_text: bool
    fitting: list[Spelling] = field(default_factory=list)
    """The first spelling that fits every value, and its rival if there is one."""
    empty: bool = True
    nearest: Spelling | None = None
    """If none fits, the one that fits most of the evidence."""
    mostly_fits: bool = False
    disputed: str | None = None
    """A value on which the rivals disagree."""
    null_marker: str | None = None
    """A word such as "n/a" that stands for a missing value."""


class Survey:
    def __init__(
        self, file: DataFile, engine: duckdb.DuckDBPyConnection, nulls: Sequence[str]
    ) -> None:
        self._file = file
        self._engine = engine
        self._nulls = nulls
        self.row_count = 0
        self.remarks: dict[str, str | None] = {}

    def text(self, index: int) -> str:
        """SQL for a column's text, less the words that the user says mean NULL."""
        text = f"c{index}"
        if self._nulls:
            words = ", ".join(map(quote_text, self._nulls))
            text = f"(CASE WHEN trim({text}) NOT IN ({words}) THEN {text} END)"
        return text

    def run(self, findings: list[Finding]) -> None:
        """Fill in the findings, and read the whole file at least once."""
        while True:
            try:
                return self._run(findings)
            except duckdb.Error as error:
                self._file.mend(error)

    def first_misfit(self, finding: Finding) -> str:
        assert finding.nearest is not None
        misfit = self._misfit(finding, finding.nearest)
        query = f"SELECT {misfit} AS v FROM {self._file.rows} WHERE {self._counts(finding, 'v')}"
        return str(self._engine.execute(f"{query} LIMIT 1").fetchall()[0][0])

    def _run(self, findings: list[Finding]) -> None:
        self._engine.execute("CREATE OR REPLACE TABLE evidence (index INTEGER, v VARCHAR)")
        if texts := [finding for finding in findings if finding.is_text]:
            self._engine.execute(
                f"""INSERT INTO evidence SELECT DISTINCT * FROM (
                    SELECT unnest({[finding.index for finding in texts]}),
                        unnest([{", ".join(self.text(finding.index) for finding in texts)}]) AS v
                    FROM (FROM {self._file.rows} LIMIT {_SAMPLE_ROWS})
                ) WHERE {self._counts(texts[0], "v")}"""
            )
        for finding in findings:
            if not finding.is_text:
                finding.fitting, finding.empty = list(finding.spellings), False
        self._weigh(texts)
        unsettled = self._check(findings, first=True)
        while unsettled:
            self._weigh(unsettled)
            unsettled = self._check(unsettled, first=False)

    @staticmethod
    def _counts(finding: Finding, value: str) -> str:
        """SQL for whether a value is one that the column's spelling must fit."""
        if not finding.is_text:
            return f"{value} IS NOT NULL"
        return f"upper(trim({value})) NOT IN ('', {', '.join(map(quote_text, _NO_VALUE))})"

    def _value(self, finding: Finding) -> str:
        return self.text(finding.index) if finding.is_text else f"c{finding.index}"

    def _misfit(self, finding: Finding, spelling: Spelling) -> str:
        value = self._value(finding)
        return f"CASE WHEN {spelling.sql(value)} IS NULL THEN {value}::VARCHAR END"

    def _weigh(self, findings: list[Finding]) -> None:
        """Try every spelling on the evidence."""
        for spellings in dict.fromkeys(finding.spellings for finding in findings):
            group = {f.index: f for f in findings if f.spellings == spellings}
            counts = ", ".join(f"count({spelling.sql('v')})" for spelling in spellings)
            for index, total, *fits in self._engine.execute(
                f"""SELECT index, count(*), {counts} FROM evidence
                WHERE index IN {list(group)} GROUP BY index"""
            ).fetchall():
                finding = group[index]
                finding.empty = False
                finding.fitting = _best(
                    [s for s, n in zip(spellings, fits, strict=True) if n == total]
                )
                finding.nearest = spellings[fits.index(max(fits))]
                finding.mostly_fits = max(fits) * 2 >= total

    def _check(self, findings: list[Finding], *, first: bool) -> list[Finding]:
        """Try the best spellings on the whole file, and return the columns where one failed."""
        values: dict[str, str] = {"c0": "c0"}
        questions: dict[Any, str] = {"rows": "count(*)", **self._file.remarks} if first else {}
        for finding in findings:
            index, value = finding.index, self._value(finding)
            tests = [self._misfit(finding, s) for s in finding.fitting]
            for number, test in enumerate([value] if finding.empty else tests):
                values[name := f"misfit_{index}_{number}"] = test
                counts = self._counts(finding, name)
                # Not FILTER, whose memory grows with the square of the number of columns.
                questions[index, number] = f"min(CASE WHEN {counts} THEN {name} END)"
                marker = f"CASE WHEN NOT {counts} THEN nullif(trim({name}), '') END"
                questions[index, "marker"] = f"min({marker})"
            if len(finding.fitting) == 2:
                one, other = (spelling.sql(value) for spelling in finding.fitting)
                values[name := f"disputed_{index}"] = f"CASE WHEN {one} <> {other} THEN {value} END"
                questions[index, "disputed"] = f"min({name})"
        if not questions:
            return []
        (row,) = self._engine.execute(
            f"""SELECT {", ".join(questions.values())} FROM (
                SELECT {", ".join(f"{sql} AS {name}" for name, sql in values.items())}
                FROM {self._file.rows})"""
        ).fetchall()
        answers = dict(zip(questions, row, strict=True))
        if first:
            self.row_count = answers["rows"]
            self.remarks = {name: answers[name] for name in self._file.remarks}
        return [finding for finding in findings if self._is_refuted(finding, answers)]

    def _is_refuted(self, finding: Finding, answers: dict[Any, str | None]) -> bool:
        finding.null_marker = answers.get((finding.index, "marker"))
        finding.disputed = answers.get((finding.index, "disputed"))
        misfits = [v for n in (0, 1) if (v := answers.get((finding.index, n))) is not None]
        if misfits and not finding.is_text:
            finding.nearest, finding.fitting = finding.fitting[0], []
            return False
        for value in misfits:
            self._engine.execute("INSERT INTO evidence VALUES (?, ?)", [finding.index, value])
        return bool(misfits)


def _best(fitting: list[Spelling]) -> list[Spelling]:
    if not fitting or fitting[0].convention is None:
        return fitting[:1]
    first = fitting[0].convention
    rivals = [s for s in fitting if type(s.convention) is type(first) and s.convention is not first]
    return [fitting[0], *rivals[:1]]
