"""From a SELECT to fragments.

DuckDB binds and optimises it (`binder`), and its plan is read into a tree (`read_plan`), which is
pruned and sized (`prune_columns`, `estimate`). Once the nodes are known, exchanges are inserted
(`distribute`), and the tree is cut at them and written back as SQL (`cut`, `write_sql`).
"""
