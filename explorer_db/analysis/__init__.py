"""Ranks and describes what saved queries find: the report and the diff."""
