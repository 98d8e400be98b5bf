"""`wattdb bench scale`: time and joules against data size and node count."""
