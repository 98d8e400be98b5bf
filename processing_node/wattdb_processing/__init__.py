"""The processing node: a stateless worker that swaps to its SSD."""
