"""PyTorch's memory snapshot: the history and the state of its caching allocator."""
