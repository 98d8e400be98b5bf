"""From a plan to rows: getting nodes, sending them their tasks, and recovering from failures."""
