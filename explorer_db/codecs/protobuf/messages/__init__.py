"""Protobuf classes, generated from `schemas/protos/` by `make protos`."""
