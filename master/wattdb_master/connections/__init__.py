"""Clients' connections: Arrow Flight SQL on one side, one Session each on the other."""
