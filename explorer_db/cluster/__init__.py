"""Spreads ingests and saved queries over the workers of a Dask cluster."""
