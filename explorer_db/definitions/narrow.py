"""The narrow form in which the events of a large trace are stored.

A table of events has the columns that vary from row to row, and `shared_id`. That is the key of a
shared row, which has all the other columns: those of a program's address, a queue or a kind of
edge. The table of `schemas/` is the join of the two, after any rows that are stored wide.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from explorer_db.definitions.tables import all_tables

KEY = "shared_id"
PICOSECOND_BITS, CRC_BITS = 10, 16
"""From its lowest bit, a packet's `packed` has the picoseconds that `duration_ns` leaves out, then
`crc`, then `packet_idx`. Few queries read them, and an insert costs by the column."""


@dataclass(frozen=True)
class NarrowTable:
    """How a table is split. `derived` has SQL for the columns that neither half stores."""

    name: str
    varying: tuple[str, ...]
    derived: Mapping[str, str] = field(default_factory=dict)

    @property
    def events(self) -> str:
        """The name of the table of events."""
        return f"_{self.name}Events"

    @property
    def shared(self) -> str:
        """The name of the table of shared rows."""
        return f"_{self.name}Shared"

    @property
    def wide(self) -> str:
        """The name that the rows of other traces have in a finished file."""
        return f"_{self.name}Wide"

    @cached_property
    def stored_types(self) -> dict[str, dict[str, str]]:
        """The columns of the two halves, by their names."""
        types = all_tables()[self.name].types
        own = {name: types.get(name, "BIGINT") for name in self.varying}
        shared = {n: type for n, type in types.items() if n not in own and n not in self.derived}
        return {self.events: {KEY: "INTEGER"} | own, self.shared: {KEY: "INTEGER"} | shared}

    def joined(self, prefix: str) -> str:
        """Return what follows FROM. `prefix` is empty, or a schema and a dot."""
        return f"{prefix}{self.events} JOIN {prefix}{self.shared} USING ({KEY})"


_PICOSECONDS = f"nullif(duration_ns * 1000 + (packed & {(1 << PICOSECOND_BITS) - 1}), 0)"
_PACKET = {
    "packet_idx": f"(packed >> {PICOSECOND_BITS + CRC_BITS})::INTEGER",
    "crc": f"(packed >> {PICOSECOND_BITS}) & {(1 << CRC_BITS) - 1}",
    # The cast rounds a half to even, as numpy does for wide rows and round() does not.
    "throughput": f"(transfer_bytes * 1e12 / {_PICOSECONDS})::UBIGINT::DOUBLE",
}
_SPAN = ("start_ts", "end_ts", "duration_ns")  # The timeline skips blocks by each of them.

NARROW_TABLES = {
    table.name: table
    for table in (
        NarrowTable(
            "Instruction",
            (*_SPAN, "id", "execution_index", "crc_in", "crc_out", "evt_wait_time_ns"),
        ),
        NarrowTable("DmaPacket", (*_SPAN, "id", "packet_aggregation_id", "packed"), _PACKET),
        NarrowTable("Flow", ("in_id", "out_id", "gap_time")),
    )
}
"""A change to what is stored or derived needs a new `FORMAT_VERSION`.

A join keeps no order. So SemaphoreUpdate stays wide: only their order tells which of two updates in
one nanosecond came first.
"""


def narrow_form(table: str, stored: Collection[str]) -> NarrowTable | None:
    """Return a table's narrow form, if a file with the `stored` tables uses it."""
    narrow = NARROW_TABLES.get(table)
    return narrow if narrow and narrow.events in stored else None


def wide_name(table: str, stored: Collection[str]) -> str:
    """Return where such a file has a table's wide rows. Its own name may be that of a view."""
    narrow = narrow_form(table, stored)
    return narrow.wide if narrow else table
