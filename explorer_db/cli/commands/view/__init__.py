"""The view command."""
