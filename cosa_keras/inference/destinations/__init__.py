"""Where captions go: beside the photos, or into one file."""
