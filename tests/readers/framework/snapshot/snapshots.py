"""Builds memory snapshots in the shape that PyTorch documents."""

import pickle

from tests.readers.neuron.system.folders import T

US = T // 1000


def frames(line):
    return [
        {"filename": "??", "line": 0, "name": "c10::malloc"},
        {"filename": "/env/site-packages/torch/linear.py", "line": 125, "name": "forward"},
        {"filename": "/src/train.py", "line": line, "name": "step"},
    ]


def event(action, address, size, time, line=1, **more):
    fields = {"action": action, "addr": address, "size": size, "stream": 0, "time_us": US + time}
    return fields | {"frames": frames(line)} | more


def block(address, size, requested, state="active_allocated", line=1):
    sizes = {"size": size, "requested_size": requested}
    return {"address": address, "state": state, "frames": frames(line)} | sizes


def segment(blocks, **more):
    sizes = {"total_size": 8192, "allocated_size": 1536, "active_size": 1536}
    return {"device": 0, "address": 0, "stream": 0, "blocks": blocks} | sizes | more


def example():
    """From 500 + 70 bytes it peaks at 500 + 70 + 1000 + 300, all within its second microsecond."""
    return {
        "segments": [
            segment(
                [
                    block(0, 512, 500, line=5),
                    block(512, 512, 0, "inactive"),
                    block(1024, 1024, 900, line=30),
                    block(2048, 512, 1, "active_pending_free"),
                ],
                segment_type="small",
                segment_pool_id=(0, 0),
            )
        ],
        "device_traces": [
            [
                event("segment_alloc", 0, 8192, 0),
                event("alloc", 1024, 1000, 1, line=10, trace_id=7),
                event("alloc", 4096, 300, 1, line=20, trace_id=7),
                event("free_requested", 1024, 1000, 1),
                event("free_completed", 1024, 1000, 1),
                event("free_completed", 512, 70, 1),
                event("free_completed", 4096, 300, 2),
                event("alloc", 1024, 900, 3, line=30),
                event("snapshot", 0, 0, 9),
            ]
        ],
        "clock_domain_offset_us": US - 5,
    }


def dumped(path, snapshot, protocol=4):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(snapshot if isinstance(snapshot, bytes) else pickle.dumps(snapshot, protocol))
    return path
