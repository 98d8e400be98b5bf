"""The eight tables as Parquet files, generated once and kept in the user's cache directory."""

import subprocess
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from wattdb_bench.progress import step
from wattdb_common.errors import WattError

TABLES = ("region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem")

_FORMAT_VERSION = 1


def cache_directory() -> Path:
    return user_cache_path("wattdb", ensure_exists=True)


def table_files(scale: float) -> dict[str, Path]:
    """The Parquet file of each table at this scale factor."""
    directory = cache_directory() / f"tpch-v{_FORMAT_VERSION}" / f"sf{scale:g}"
    files = {table: directory / f"{table}.parquet" for table in TABLES}
    if not all(file.exists() for file in files.values()):
        with step(f"Generating TPC-H data at scale factor {scale:g}, to keep in {directory}"):
            _generate(scale, directory)
    return files


def _generate(scale: float, directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    generator = Path(sysconfig.get_path("scripts")) / "tpchgen-cli"
    # Files move in only when whole, so an interrupted or concurrent run leaves none half written.
    with TemporaryDirectory(dir=directory) as scratch:
        arguments = ["parquet", "--quiet", f"--scale-factor={scale}", f"--output-dir={scratch}"]
        run = subprocess.run([generator, *arguments], capture_output=True, text=True)
        if run.returncode:
            raise WattError(f"tpchgen-cli failed: {' '.join(run.stderr.split())}")
        for file in Path(scratch).iterdir():
            file.replace(directory / file.name)
