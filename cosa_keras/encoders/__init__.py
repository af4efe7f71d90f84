"""The Encoder contract, the pretrained encoders, and their downloads."""
