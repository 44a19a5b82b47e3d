"""Writes XSpace files field by field, without the reader's own schema."""

import struct


def number(value):
    value %= 2**64
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes([*out, value])


def field(tag, value):
    if isinstance(value, int):
        return number(tag << 3) + number(value)
    if isinstance(value, float):
        return number(tag << 3 | 1) + struct.pack("<d", value)
    data = value.encode() if isinstance(value, str) else value
    return number(tag << 3 | 2) + number(len(data)) + data


def stat(id, tag, value):
    return field(1, id) + field(tag, value)


def event(id, offset_ps, duration_ps, *stats):
    own = b"".join(field(4, one) for one in stats)
    return field(4, field(1, id) + field(2, offset_ps) + field(3, duration_ps) + own)


def line(id, name, timestamp_ns, *events):
    return field(3, field(1, id) + field(2, name) + field(3, timestamp_ns) + b"".join(events))


def entry(tag, id, name, rest=b""):
    return field(tag, field(1, id) + field(2, field(1, id) + field(2, name) + rest))


def plane(name, *parts, events=(), stats=()):
    """Ids count from 1, in the order of the names."""
    names = [entry(4, id, text) for id, text in enumerate(events, 1)]
    names += [entry(5, id, text) for id, text in enumerate(stats, 1)]
    return field(1, field(2, name) + b"".join([*parts, *names]))
