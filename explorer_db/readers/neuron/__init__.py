"""The files that the Neuron runtime, compiler and monitor write."""
