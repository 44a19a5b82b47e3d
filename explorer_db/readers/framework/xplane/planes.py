"""A plane (a host or a device) and its lines (threads or streams), without their events."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from explorer_db.codecs.protobuf.messages.xplane_pb2 import Metadata, MetadataEntry, Stat
from explorer_db.codecs.protobuf.wire import Extent, Wire, WireError
from explorer_db.readers.framework.plane_work import DEVICE_PLANE

MAX_FIELDS = 2_000_000
"""The most lines, names and stats that one plane may have."""
MAX_NAME_BYTES = 256 << 20
"""The most text that one plane's names and shared stats may hold."""


@dataclass
class Line:
    """A line. `events` runs from its first event to its end."""

    id: int = 0
    name: str = ""
    timestamp_ns: int = 0
    events: Extent = field(default_factory=lambda: Extent(0, 0))


@dataclass
class Plane:
    """Where a plane's parts lie in the file, and its own stats."""

    name: str = ""
    lines: list[Line] = field(default_factory=list)
    event_entries: list[Extent] = field(default_factory=list)
    stat_names: dict[int, str] = field(default_factory=dict)
    stats: list[Stat] = field(default_factory=list)

    @property
    def is_device(self) -> bool:
        """Whether its events ran on an accelerator."""
        return bool(DEVICE_PLANE.match(self.name))

    @property
    def process_id(self) -> int | None:
        """The device's number, or the host process's pid."""
        if device := DEVICE_PLANE.match(self.name):
            return int(device[1]) if device[1] else None
        return self.number("process_id")

    def number(self, name: str) -> int | None:
        """Return one of the plane's own stats, if it is a positive integer."""
        for stat in self.stats:
            value = stat.int64_value or stat.uint64_value
            if self.stat_names.get(stat.metadata_id) == name and 0 < value < 2**62:
                return value
        return None

    def text_of(self, stat: Stat) -> str | None:
        """Return a stat's value; None for binary data."""
        if stat.HasField("ref_value"):
            return self.stat_names.get(stat.ref_value)
        if stat.HasField("str_value"):
            return stat.str_value.decode(errors="replace")
        for name in ("int64_value", "uint64_value", "double_value"):
            if stat.HasField(name):
                return str(getattr(stat, name))
        return None

    def facts(self, stats: list[Stat]) -> dict[str, str]:
        """Return stats by name, without binary data."""
        pairs = ((self.stat_names.get(stat.metadata_id), self.text_of(stat)) for stat in stats)
        return {name: text for name, text in pairs if name and text is not None}

    def event_metadata(self, wire: Wire) -> Iterator[tuple[int, str, dict[str, str]]]:
        """Yield each id that events use, its name, and the stats that its events share."""
        size = 0
        for extent in self.event_entries:
            key, metadata = _entry(wire, extent)
            name, stats = metadata.name.decode(errors="replace"), self.facts(list(metadata.stats))
            if metadata.display_name not in (b"", metadata.name):
                stats["display_name"] = metadata.display_name.decode(errors="replace")
            size += len(name) + sum(map(len, stats.values()))
            if size > MAX_NAME_BYTES:
                raise WireError(f"has a plane with over {MAX_NAME_BYTES >> 20} MB of names")
            yield key, name or stats.get("display_name", ""), stats


def read_plane(wire: Wire, extent: Extent) -> Plane:
    """Walk a plane's fields."""
    plane = Plane()
    for count, (number, value, _) in enumerate(wire.fields(extent)):
        if count == MAX_FIELDS:
            raise WireError(f"has a plane with over {MAX_FIELDS:,} lines and names")
        match number, value:
            case 2, Extent() as part:
                plane.name = wire.text(part)
            case 3, Extent() as part:
                plane.lines.append(_line(wire, part))
            case 4, Extent() as part:
                plane.event_entries.append(part)
            case 5, Extent() as part:
                key, metadata = _entry(wire, part)
                plane.stat_names[key] = metadata.name.decode(errors="replace")
            case 6, Extent() as part:
                plane.stats.append(Stat.FromString(wire.read(part)))
    plane.lines = [line for line in plane.lines if line.events]
    return plane


def _line(wire: Wire, extent: Extent) -> Line:
    """Protobuf writes fields in order of number, so these three come before the events."""
    line, at = Line(), extent.start
    for number, value, end in wire.fields(extent):
        match number, value:
            case 1, int() as id:
                line.id = id
            case 2, Extent() as part:
                line.name = wire.text(part)
            case 3, int() as timestamp:
                line.timestamp_ns = timestamp
            case 4, _:
                line.events = Extent(at, extent.end)
                break
        at = end
    if abs(line.timestamp_ns) >= 2**62:
        raise WireError(f"is damaged: the line at byte {extent.start:,} has an impossible time")
    return line


def _entry(wire: Wire, extent: Extent) -> tuple[int, Metadata]:
    entry = MetadataEntry.FromString(wire.read(extent))
    return entry.key, entry.value
