"""The `cosa` command: argument parsing and printing only. Commands import what they need."""
