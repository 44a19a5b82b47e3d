"""Synthetic captures: a seeded simulation, written in the real formats at any size.

`program`, `device` and `host` are the simulation, and know no format. `device_rows` and
`system_rows` turn it into rows of the schema, which `captures` hands to the writers.
"""

from explorer_db.synth.captures import write_demo

__all__ = ["write_demo"]
