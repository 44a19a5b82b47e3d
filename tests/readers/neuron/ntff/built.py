"""Builds small device traces by hand. Times are nanoseconds after `ZERO_PS`."""

import struct

from explorer_db.codecs.protobuf.messages import ntff_pb2 as pb

ZERO_PS = 2**60 + 1
TENSOR, SCALAR, GPSIMD, VECTOR, SYNC = range(5)
INSTRUCTIONS, SEMAPHORES, ERRORS, DMA, THROTTLING = 0, 1, 2, 4, 5
SIGNAL = (4, 0x75E5)


def instruction(opcode, **at):
    """Return 64 bytes with the opcode, and with each value of `b36=...` at that byte."""
    code = bytearray(64)
    code[0:2] = opcode, 16
    for name, value in at.items():
        code[int(name[1:])] = value
    return bytes(code)


DRAIN, NOP, WAIT = instruction(0xA2), instruction(0xA4), instruction(0xA0)
START_MARKER, END_MARKER = instruction(0xA6, b36=2), instruction(0xA6, b36=3)
# 128 x 64 weights times 10 columns of bfloat16.
MATMUL = instruction(0x02, b26=10, b28=1, b30=1, b32=6, b38=128, b39=64)
MATMUL_FLOPS = 2 * 128 * 64 * 10
# 2 x 1 runs of 100 bytes.
COPY_200_BYTES = instruction(0xB8, b32=2, b34=1, b36=100, b56=2, b58=1, b60=100)


def record(a, b, ns):
    return struct.pack("<IIQ", 1 << 31 | a, b, ZERO_PS + round(ns * 1000))


def edge(engine, address, ns, *, end=False, flags=0):
    return record((4 * engine + 4 + end) << 24 | flags | address % 2**20, 0, ns)


def ran(engine, address, start, end):
    return edge(engine, address, start) + edge(engine, address, end, end=True)


def packet(engine, queue, start, end, size, crc=0):
    return (
        record(engine << 24, queue << 4 | 1, start)
        + record(engine << 24 | size, crc << 16 | queue << 4 | 5, end)
        + record(engine << 24, queue << 4 | 6, end + 50)
    )


def model(number, programs, queues=(), address=0):
    """Return a node whose one core has these programs, by engine."""
    listed = [
        pb.Program(engine=engine, start_address=address * 64, code=b"".join(code))
        for engine, code in programs.items()
    ]
    core = pb.Core(name="sg00", nc_idx=4, programs=listed, queues=queues)
    return pb.Node(uuid=bytes([number]) * 16, device=pb.Device(cores=[core]))


def queue(name, idx, blocks=()):
    """Return a queue on DMA engines 64 and 65. `blocks` are pairs of id and packets."""
    listed = [pb.Block(id=id, packets=packets) for id, packets in blocks]
    return [pb.Queue(engine_idx=e, idx=idx, kind=2, name=name, blocks=listed) for e in (64, 65)]


def ntff(nodes, streams, executions=((1, 0, 1000),), *, version=6, arch=2, edit=None):
    """Return a file. `executions` are a model's number, a start and an end."""
    root = pb.Root(name=b"built.neff", nodes=nodes, arch=arch)
    for number, start, end in executions:
        times = {"start_ps": ZERO_PS + start * 1000, "end_ps": ZERO_PS + end * 1000}
        root.executions.add(uuid=bytes([number]) * 16, **times)
    data = b""
    for kind, records in streams.items():
        place = {"offset": len(data), "size": len(records)}
        root.streams.add(kind=kind, block=int(kind == DMA), nc_idx=4, **place)
        data += records
    if edit:
        edit(root)
    message = root.SerializeToString()
    return struct.pack("<BQ", version, len(message)).ljust(128, b"\xaa") + message + data
