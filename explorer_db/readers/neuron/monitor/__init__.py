"""The logs of neuron-monitor."""
