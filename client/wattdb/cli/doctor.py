"""`wattdb doctor`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.console import Console
from rich.text import Text

from wattdb.admin import Admin
from wattdb.cli.options import Directory, Url
from wattdb.discovery import find_url
from wattdb.doctor import calibration
from wattdb.doctor.checkup import check_master, check_node
from wattdb.doctor.findings import Finding
from wattdb_common.errors import InvalidError, WattError
from wattdb_common.units import parse_time

app = typer.Typer()

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "bold red"}


@app.command()
def doctor(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Nodes. Default: all.")
    ] = None,
    sleep: Annotated[bool, typer.Option(help="Take each node through a sleep and a wake.")] = True,
    calibrate: Annotated[
        bool, typer.Option("--calibrate", help="Measure one node's profile instead, as TOML.")
    ] = False,
    phase: Annotated[
        str, typer.Option(metavar="TIME", help="For each power state, when calibrating.")
    ] = "30s",
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For the profile. Default: print it.")
    ] = None,
    style: Annotated[Literal["table", "json"], typer.Option("--format")] = "table",
    url: Url = None,
    directory: Directory = None,
) -> None:
    """Check versions, links, disks, swap, clocks, meters, and each node's sleep and wake."""
    admin = Admin(find_url(url, directory))
    everyone = [row["name"] for row in admin.nodes()]
    chosen = [admin.node(name)["name"] for name in names or ()]
    if calibrate:
        _calibrate(admin, chosen or everyone[1:2], parse_time(phase), output)
    elif output:
        raise InvalidError("--output is for the profile that --calibrate measures")
    else:
        _check(admin, chosen or everyone, sleep, style)


def _calibrate(admin: Admin, names: list[str], phase_s: float, output: Path | None) -> None:
    if len(names) != 1 or names == ["master"]:
        raise InvalidError("--calibrate takes one storage or processing node")
    if not 1 <= phase_s <= 240:
        raise InvalidError("--phase must be from 1s to 4min")
    if output and not output.absolute().parent.is_dir():
        raise InvalidError(f"there is no directory {output.parent}")
    [name] = names
    with Console(stderr=True).status("") as status:
        profile = calibration.calibrate(
            admin, name, phase_s, lambda doing: status.update(Text(f"{name}: {doing}"))
        )
    if output:
        output.write_text(profile)
        print(f"Wrote the profile of {name} to {output}.")
    else:
        print(profile, end="")


def _check(admin: Admin, names: list[str], sleep: bool, style: str) -> None:
    console, master = Console(soft_wrap=True), admin.examine("master")
    width = max(map(len, names))
    found = []
    for name in names:
        checks: Iterator[Finding] = (
            check_master(admin, master)
            if name == "master"
            else check_node(admin, name, master, sleep=sleep)
        )
        with Console(stderr=True).status(Text(f"Checking {name}")):
            findings = list(checks)
        found += [{"node": name, **asdict(finding)} for finding in findings]
        for finding in findings if style == "table" else ():
            verdict = (f"{finding.verdict:9}", _COLOURS[finding.verdict])
            console.print(
                Text.assemble(f"{name:{width}}  {finding.check:10}", verdict, finding.found)
            )
            if finding.remedy:
                console.print(Text(" " * (width + 21) + finding.remedy))
    if style == "json":
        print(json.dumps({"findings": found}, indent=2))
    if problems := sum(finding["verdict"] == "problem" for finding in found):
        raise WattError(f"found {problems} problem{'s' * (problems > 1)}")
