"""Streams JSON of any size, and repairs what is damaged."""
