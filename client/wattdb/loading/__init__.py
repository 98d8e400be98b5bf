"""Reading users' files on their own machine, and streaming them into a table.

sources     finds the files and tells their formats
formats     shows each as a DuckDB relation, for CSV by way of csv_layout
columns     decides how each column is read, among the spellings
load        creates the table and sends the rows, all or nothing
"""

from wattdb.loading.load import Observer, load_files
from wattdb.loading.options import ReadOptions

__all__ = ["Observer", "ReadOptions", "load_files"]
