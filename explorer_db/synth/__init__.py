"""Synthetic captures: a seeded simulation, written in the real formats at any size.

`program`, `device`, `host` and `session` are the simulation, and know no format. `faults` and
`blocked` are a tuned kernel in which a fault can be planted. `device_rows` and `system_rows` turn
the simulation into rows of the schema, which `captures` hands to the writers of the vendor's
exports. `raw` encodes it as the runtime and the compiler do.
"""

from explorer_db.synth.raw.capture import write_demo

__all__ = ["write_demo"]
