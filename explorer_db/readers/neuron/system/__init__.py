"""The system profile as the Neuron runtime writes it: four protobuf files for each process."""
