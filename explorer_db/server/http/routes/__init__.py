"""The routes, by subject. Each is a call or two of the Python API."""
