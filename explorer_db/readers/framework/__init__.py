"""The traces of PyTorch, JAX and other frameworks."""
