"""Reading users' files on their own machine, and streaming them into a table.

sources     finds the files and tells their formats
series      opens each as a DuckDB relation: a csv_file or one of the typed_files
columns     decides how each column is read, from a survey of which spellings fit it
load        creates the table and sends the rows, all or nothing
"""

from wattdb.loading.load import Observer, load_files
from wattdb.loading.options import ReadOptions

__all__ = ["Observer", "ReadOptions", "load_files"]
