"""Work in the background: compaction, moving copies into place, and removing garbage."""
