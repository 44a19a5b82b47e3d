"""The 1024 bytes that a NEFF starts with."""

import struct
from dataclasses import dataclass

from explorer_db.errors import InputError
from explorer_db.io.errors import input_errors
from explorer_db.io.files import InputFile

HEADER_BYTES = 1024
PLAIN, GZIPPED = 1, 2
"""The package versions: how the archive after the header is stored."""

_LAYOUT = struct.Struct("<5Q128sI16s16x16s256s4x64xQI")
_FEATURES = (
    "bin-weights",
    "collectives-offset",
    "custom-ops",
    "coalesced-cc",
    "queue-set-instances",
    "on-chip-functions",
    "dynamic-pwp",
    "imcpy-32b-sem-wait",
    "imcpy-bound-check",
    "fma-multi-dim",
    "virtual-core",
    "v3-2x-4x-dve-perf-mode",
    "dge",
    "pool-rsqrt",
    "dma-remote-semaphore-increment",
    "dge-cast",
    "vector-dge",
    "embedding-stride32",
    "pseudo-embedding-update16",
    "hw-dge-deprecated",
    "dma-rearm",
    "hw-dge",
    "partial-cc-sb2sb-support",
)


@dataclass(frozen=True)
class Header:
    """The header's fields, in the order in which they are stored."""

    package_version: int
    header_size: int
    data_size: int
    major_version: int
    minor_version: int
    build_version: bytes
    logical_cores: int
    hash: bytes
    uuid: bytes
    name: bytes
    feature_bits: int
    pcores_per_logical_core: int

    @property
    def features(self) -> list[str]:
        """What the model needs of the runtime. A bit without a known name goes by its number."""
        bits = (bit for bit in range(64) if self.feature_bits >> bit & 1)
        return [_FEATURES[bit] if bit < len(_FEATURES) else f"bit-{bit}" for bit in bits]


def c_string(field: bytes) -> str:
    """Return the text of a field that ends at a zero byte."""
    return field.partition(b"\0")[0].decode(errors="replace")


def is_neff(file: InputFile) -> bool:
    """There is no magic number: go by a small package version, then the header's own size."""
    if len(file.head) < 16:
        return False
    version, size = struct.unpack_from("<2Q", file.head)
    return bool(0 < version < 256 and size == HEADER_BYTES)


def read_header(file: InputFile) -> Header:
    """Read the header, and refuse a file that is cut off or packed in an unknown way."""
    with input_errors(file.shown):
        if not is_neff(file):
            raise InputError(f"{file.shown} is not a NEFF: it does not start with a NEFF's header.")
    if len(file.head) < HEADER_BYTES:
        raise InputError(f"{file.shown} is cut off: it ends within the NEFF's header.")
    header = Header(*_LAYOUT.unpack_from(file.head))
    if header.package_version not in (PLAIN, GZIPPED):
        raise InputError(
            f"{file.shown} is a NEFF of package version {header.package_version}; "
            f"versions {PLAIN} and {GZIPPED} can be read."
        )
    if not file.gzipped and file.size < (size := HEADER_BYTES + header.data_size):
        raise InputError(f"{file.shown} is cut off: it has {file.size:,} of {size:,} bytes.")
    if max(header.data_size, header.major_version, header.minor_version) >> 63:
        raise InputError(f"{file.shown} is damaged: its header holds an impossible number.")
    return header
