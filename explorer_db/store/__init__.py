"""The store: profiles that are written once, the workspace and cache, and selections of them."""
