"""The options by which commands find their cluster."""

from pathlib import Path
from typing import Annotated

import typer

Url = Annotated[
    str | None,
    typer.Option(
        "--url", metavar="URL", help="The cluster's URL. Default: WATTDB_URL, else --dir."
    ),
]
Directory = Annotated[
    Path | None,
    typer.Option(
        "--dir",
        metavar="DIR",
        help="The cluster's directory. Default: WATTDB_DIR, else ~/.local/share/wattdb.",
    ),
]
