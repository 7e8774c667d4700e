"""The commands that are implemented in Python."""
