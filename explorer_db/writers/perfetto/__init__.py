"""Writes every layer of a profile as a Perfetto protobuf trace."""
