"""The storage node: segments behind a page buffer."""
