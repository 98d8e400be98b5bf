"""Runs fragments in a node's DuckDB, and exchanges their rows with other nodes."""
