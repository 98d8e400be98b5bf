"""A benchmark derived from TPC-H: its data, its queries, and their timing beside other systems."""
