"""Recipes, run folders, and training from one to the other."""
