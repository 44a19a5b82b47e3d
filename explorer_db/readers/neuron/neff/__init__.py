"""Reads a compiled model (NEFF), and links it to the programs of a device trace."""
