"""Tables that are too costly for an ingest, and are computed when a statement first names them."""
