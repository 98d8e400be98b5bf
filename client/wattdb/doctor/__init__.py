"""Examines a running cluster, and measures a node's power profile."""
