"""The Python API, by subject. The package exports its public names; cli and server build on it.

This file imports nothing, so that `--help` can use the light modules without loading DuckDB.
"""
