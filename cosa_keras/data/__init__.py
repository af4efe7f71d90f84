"""Annotation readers, the feature store and the input pipeline."""
