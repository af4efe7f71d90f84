"""Captions to words, and words to ids."""
