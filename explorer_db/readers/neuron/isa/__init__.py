"""Decodes the 64-byte instructions of NeuronCore engines."""
