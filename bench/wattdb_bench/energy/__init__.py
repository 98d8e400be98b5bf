"""Loads replayed on a live cluster: what they cost in joules, and how much it can serve."""
