"""The tables, macros and saved queries, as written in `schemas/` and `queries/`."""
