"""Photos to sentences."""
