"""Reads the track events of a Perfetto protobuf trace."""
