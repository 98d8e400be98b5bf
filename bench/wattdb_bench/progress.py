"""Progress on standard error: a bar on a terminal, and one line a step anywhere else."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn, track

Update = Callable[[float, str], None]
"""Takes the share done, from 0 to 1, and a note on what is happening now."""

_console = Console(stderr=True, markup=False, highlight=False)


def note(text: str) -> None:
    _console.print(text, soft_wrap=True)


def tracked[T](items: Iterable[T], title: str, total: float | None = None) -> Iterable[T]:
    """A bar on a terminal, and nothing anywhere else."""
    if not _console.is_terminal:
        return items
    return track(items, title, total, console=_console, transient=True)


@contextmanager
def status() -> Iterator[Callable[[str], None]]:
    """A spinner with a changing note on a terminal, and nothing anywhere else."""
    with _console.status("") as spinner:
        yield spinner.update


@contextmanager
def step(title: str) -> Iterator[Update]:
    note(title)
    columns = SpinnerColumn(), BarColumn(30), TimeElapsedColumn()
    status = TextColumn("{task.description}", markup=False)
    with Progress(
        *columns,
        status,
        console=_console,
        transient=True,
        refresh_per_second=2,  # Drawing takes CPU time from whatever is being timed.
        disable=not _console.is_terminal,
    ) as progress:
        task = progress.add_task("", total=None)
        yield lambda share, text: progress.update(task, total=1, completed=share, description=text)
