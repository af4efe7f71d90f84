"""A run on disk: its folder, its state for resuming, and what ties it to its data."""
