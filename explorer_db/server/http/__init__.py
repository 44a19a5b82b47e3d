"""The viewer: a server that is a thin layer on the Python API, and the page that it serves."""
