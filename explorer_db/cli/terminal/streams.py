"""Sets up the standard streams, even if they are closed or the locale is not UTF-8."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# In the order of their descriptors. Results that have nowhere to go must fail, and not vanish.
_FALLBACKS = (
    ("stdin", "r", os.O_RDONLY),
    ("stdout", "w", os.O_RDONLY),
    ("stderr", "w", os.O_WRONLY),
)


@contextmanager
def standard_streams() -> Iterator[None]:
    """Replace closed streams, write results as UTF-8, and leave nothing to flush."""
    for name, mode, access in _FALLBACKS:
        if getattr(sys, name) is None:
            fallback = os.fdopen(os.open(os.devnull, access), mode, encoding="utf-8")
            setattr(sys, name, fallback)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        yield
    finally:
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:  # Python would try again on exit, complain, and change the exit code.
                with suppress(OSError):
                    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            except ValueError:  # The MCP server closes standard output as it ends.
                pass
