"""Gives host spans their ids, parents, depths and self times."""
