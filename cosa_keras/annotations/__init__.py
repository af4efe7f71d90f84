"""Caption files to a Dataset, and what is wrong with them; result files."""
