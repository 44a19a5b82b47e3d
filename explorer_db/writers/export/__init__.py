"""Writes whole traces in the layouts of other tools."""
