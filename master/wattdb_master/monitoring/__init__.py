"""What the master records of itself: energy totals, load over time, metrics and the query log."""
