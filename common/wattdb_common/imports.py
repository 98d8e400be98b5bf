"""Keeping WattDB's own processes free of libraries that merely happen to be installed."""

import sys
from importlib.abc import MetaPathFinder
from typing import Any


class _NoDataFrames(MetaPathFinder):
    def find_spec(self, fullname: str, path: Any, target: Any = None) -> None:
        if fullname in ("numpy", "pandas", "polars"):
            raise ModuleNotFoundError(f"WattDB's processes do without {fullname}", name=fullname)


def hide_data_frames() -> None:
    """Call before importing pyarrow or ADBC, which load NumPy, pandas and Polars if they can.

    That costs a third of a second and 60 MB.
    """
    sys.meta_path.insert(0, _NoDataFrames())


def allow_data_frames() -> None:
    """Call before running other people's code, which may need them."""
    sys.meta_path[:] = [each for each in sys.meta_path if not isinstance(each, _NoDataFrames)]
