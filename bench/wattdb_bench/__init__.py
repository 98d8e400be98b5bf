"""Benchmarks, the simulator and their reports."""
