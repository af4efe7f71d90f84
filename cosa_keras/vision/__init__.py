"""Photo decoding and the frozen encoders."""
