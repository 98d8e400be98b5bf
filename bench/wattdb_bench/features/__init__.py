"""`wattdb bench features`: everything that WattDB does, timed beside one DuckDB."""
