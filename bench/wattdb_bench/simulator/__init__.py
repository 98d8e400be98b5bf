"""Runs the master's own governor against modelled nodes, on a clock of its own."""
