"""What notebooks use: a profile's overview, its plots, and the cell magic."""
