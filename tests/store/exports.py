"""Small device exports with known contents."""

import json


def export(*durations, summary=None):
    """Return the text of an export with one MATMUL of each duration, 100 ns apart."""
    records = [
        {"subgroup": "Tensor", "opcode": "MATMUL", "pc": pc, "timestamp": 100 * pc, "duration": ns}
        for pc, ns in enumerate(durations)
    ]
    return json.dumps({"instruction": records} | ({"summary": [summary]} if summary else {}))


def saved(path, *durations, summary=None):
    """Write such an export."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(export(*durations, summary=summary))
    return path


TOTAL = "SELECT sum(duration_ns)::BIGINT FROM Instruction"
