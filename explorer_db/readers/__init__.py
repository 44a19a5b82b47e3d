"""Readers: each recognises one format by its content and yields batches for the tables."""
