"""Installs or upgrades a cluster of boards over SSH, from one inventory file."""
