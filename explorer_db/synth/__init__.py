"""Synthetic captures: a seeded simulation, written in the real formats at any size.

`workload`, `program`, `device`, `host` and `session` are the simulation, and know no format.
`tuned_kernel` is a kernel in which one of the `faults` can be planted, and `kernel_source` its
code. `raw` encodes all this as the runtime and the compiler do. `job` and `job_files` are a
training job of several ranks.
"""

from explorer_db.synth.raw.capture import write_demo

__all__ = ["write_demo"]
