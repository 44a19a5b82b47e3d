"""JSON, protobuf and CSV, one reader of each, shared by all formats."""
