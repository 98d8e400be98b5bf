"""Prints a report, and writes its files."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import rich.box
import rich.table

from wattdb_bench.report.document import Document, Table
from wattdb_bench.report.page import render_page
from wattdb_bench.terminal import output_console
from wattdb_common.errors import InvalidError

FORMAT_VERSION = 1


def publish(
    result: Any, document: Document, json_file: Path | None, page_file: Path | None
) -> None:
    """Print `document`, and write it and the dataclass `result` to the files that are named."""
    console = output_console()
    for section in document.sections:
        if isinstance(section, Table):
            console.print("", _terminal_table(section), section.caption, sep="\n")
    console.print(f"\n{document.headline}.", style="bold")
    console.print(document.summary, soft_wrap=not console.is_terminal)
    if json_file:
        content = {"format_version": FORMAT_VERSION, **asdict(result)}
        write_file(json_file, json.dumps(content, default=str))
        console.print(f"Figures: {json_file.resolve()}", soft_wrap=True)
    if page_file:
        write_file(page_file, render_page(document))
        console.print(f"Report: {page_file.resolve()}", soft_wrap=True)


def _terminal_table(table: Table) -> rich.table.Table:
    shown = rich.table.Table(
        title=table.title,
        title_justify="left",
        title_style="bold",
        box=rich.box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for index, header in enumerate(table.headers):
        shown.add_column(header, justify="right" if index else "left", overflow="fold")
    for row in table.rows:
        shown.add_row(*row, style="green" if row[0] == table.stressed else None)
    return shown


def write_file(file: Path, text: str) -> None:
    try:
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InvalidError(f"cannot write {file}: {error.strerror}") from None
