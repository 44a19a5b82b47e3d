"""Protobuf: the generated messages, a decoder of columns, and the wire format."""
