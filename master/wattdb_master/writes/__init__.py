"""Statements that change definitions or rows.

DDL runs in a scratch DuckDB, and is read back from its catalog. DML becomes one query that
selects the ids of the rows to delete and the values of the rows to add.
"""
