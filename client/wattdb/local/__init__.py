"""A whole cluster on one machine, each node a process behind an imitated network card."""

from wattdb.local.cluster import LocalCluster

__all__ = ["LocalCluster"]
