"""The memory limit that Linux's control groups put on this process."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

PROC = Path("/proc/self")

_LIMIT_FILES = {"cgroup": ["memory.limit_in_bytes"], "cgroup2": ["memory.max", "memory.high"]}


def memory_limits() -> Iterator[int]:
    """Yield the limits of the process's group and of each group above it, in either version."""
    for path in _limit_files():
        with suppress(OSError, ValueError):  # It has no such file, or its limit is "max".
            yield int(path.read_text())


def _limit_files() -> Iterator[Path]:
    try:
        memberships, mounts = (
            (PROC / name).read_text(errors="surrogateescape").splitlines()
            for name in ("cgroup", "mountinfo")
        )
    except OSError:
        return
    groups = {}
    for _, controllers, path in (line.split(":", 2) for line in memberships):
        if not controllers or "memory" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in mounts:
        mount, _, system = line.partition(" - ")
        kind, options = system.split(" ")[0], system.split(" ")[-1].split(",")
        if kind not in groups or (kind == "cgroup" and "memory" not in options):
            continue
        # A container sees only the tree below its own group, which is then the mount's root.
        root, top = map(_unescaped, mount.split(" ")[3:5])
        group = groups[kind]
        inner = group.relative_to(root) if group.is_relative_to(root) else PurePosixPath()
        for level in (inner, *inner.parents):
            yield from (Path(top, level, name) for name in _LIMIT_FILES[kind])


def _unescaped(text: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), text)
