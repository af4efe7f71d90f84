"""From photo files: extraction beside `transformers`, and the latency of one caption."""
