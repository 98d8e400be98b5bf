"""Keeps the data: the durable catalog, transactions, and the copies of segments."""
