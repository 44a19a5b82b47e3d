"""Encodes the simulation as the files that the Neuron runtime and compiler write."""
