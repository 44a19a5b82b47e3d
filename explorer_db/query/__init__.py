"""Runs SQL on open profiles, and explains what goes wrong."""
