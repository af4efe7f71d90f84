"""Regions on disk: the store, extraction, importers, and the tf.data pipeline."""
