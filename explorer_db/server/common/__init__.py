"""What the viewer's server and the agents' share: profiles by name, and work within limits."""
