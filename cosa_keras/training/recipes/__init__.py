"""What a training run is told: the keys, reading them from YAML, and checking them."""
