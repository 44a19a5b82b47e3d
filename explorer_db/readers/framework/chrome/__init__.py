"""Chrome trace JSON, as PyTorch and JAX write it."""
