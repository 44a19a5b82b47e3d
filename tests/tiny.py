"""A device export small enough to work out every answer by hand."""

import json

HOSTILE = "\x1b[2J\x9b31m\u202e=cmd"
# Engine, opcode, start and duration. Tensor is active for 300 ns, and Vector for 50.
INSTRUCTIONS = [
    ("Tensor", "MATMUL", 0, 100),
    ("Tensor", "MATMUL", 200, 200),
    ("Vector", "COPY", 950, 50),
]


def write_tiny(path, instructions=INSTRUCTIONS):
    """Write the instructions as the vendor's device JSON, and return the path."""
    records = [
        {"id": at, "subgroup": engine, "label": engine, "opcode": opcode}
        | {"timestamp": start, "duration": duration}
        for at, (engine, opcode, start, duration) in enumerate(instructions, start=1)
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"instruction": records, "dma": []}))
    return path
