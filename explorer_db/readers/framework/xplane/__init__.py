"""The XSpace files (`*.xplane.pb`) of JAX and other users of XLA."""
