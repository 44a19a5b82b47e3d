"""Builds the graph of a few given rows, and runs the saved queries that read it."""

import numpy as np

from explorer_db.computed.causal.graph import build_graph
from explorer_db.computed.causal.replay import Change, Replay
from explorer_db.computed.causal.tables import compute
from explorer_db.definitions.operand_text.semaphores import SEMAPHORE_ROWS
from explorer_db.definitions.window import PARAMETERS
from tests.computed.given import Given
from tests.queries.database import records, run

INSTRUCTION = "id static_id engine opcode start_ts end_ts operands pc pcore_idx nki_source_location"
EXECUTION = "execution_index execution_start_ts execution_end_ts neff_name"


def op(engine, opcode, start, end, operands="", *, pc=None, core=0, line=None):
    """Describe an instruction. Its id is its place in the list."""
    return engine, opcode, start, end, operands, pc, core, line


def _rows(table):
    return " ".join(table.column_names), *(tuple(row.values()) for row in table.to_pylist())


class Worked(Given):
    """One trace. Unless told otherwise it has one execution, which ends with its instructions."""

    def __init__(self, *instructions, **tables):
        end = max((each[3] or 0 for each in instructions), default=0) + 1
        self.window = {}
        self._given = {
            "Instruction": (INSTRUCTION, *((n, n, *each) for n, each in enumerate(instructions))),
            "ExecutionInfo": (EXECUTION, (0, 0, end, "m")),
        } | tables
        super().__init__(self._given)
        self._given["InstructionSemaphore"] = _rows(self.rows(SEMAPHORE_ROWS))
        super().__init__(self._given)

    def graph(self, **window):
        self.window = window
        return build_graph(self)

    def nodes(self, columns):
        """Return columns of CausalNode by instruction, with the blocker as an instruction too."""
        rows = compute(self)["CausalNode"].to_pylist()
        ids = [row["id"] if row["source_table"] == "Instruction" else row["tensor"] for row in rows]
        for row in rows:
            row["blocker"] = None if row["blocker_node"] is None else ids[row["blocker_node"]]
        return {
            id: tuple(row[name] for name in columns.split())
            for id, row in zip(ids, rows, strict=True)
        }

    def query(self, name, columns, **values):
        """Return columns of a saved query."""
        self.window = {key: value for key, value in values.items() if key in PARAMETERS}
        made = {table: _rows(rows) for table, rows in compute(self).items()}
        found = records(run(name, Given(self._given | made).tables, **values))
        return [tuple(row[column] for column in columns.split()) for row in found]


def saving(graph, chosen, factor=np.inf):
    """Return what speeding up some steps gains. They are flags, or an engine's name."""
    chosen = graph.steps.unit.among([chosen]) if isinstance(chosen, str) else chosen
    return Replay(graph, Change.speed_up(graph, chosen, factor)).saving_ns


def load():
    """Sync starts a load of x. Two matmuls overlap after it, and Vector copies their result."""
    instructions = (
        op("Sync", "DMA_DIRECT2D", 0, 500, "semaphore=8 sem_increment=16", line="k.py:1"),
        op("Tensor", "LDWEIGHTS", 100, 300, line="k.py:2"),
        op("Tensor", "EVENT_SEMAPHORE", 300, 3300, "S[8] (qSync)>=16"),
        op("Tensor", "MATMUL", 3350, 6000, line="k.py:2"),
        op("Tensor", "MATMUL", 5000, 7000, "S[5] (Tensor)++@complete", line="k.py:2"),
        op("Tensor", "MATMUL", 0, 7020, "S[5] (Tensor)++@complete", core=1, line="other core"),
        op("Vector", "MEMSET", 0, 5000, line="k.py:3"),
        op("Vector", "COPY", 7050, 9000, "S[5] (Tensor)>=1", line="k.py:4"),
    )
    return instructions, {
        "DmaPacketAggregated": ("id start_ts end_ts variable queue_idx", (50, 1000, 3000, "x", 0)),
        "DmaPacket": (
            "packet_aggregation_id engine_idx start_ts end_ts",
            *((50, 0, 1000, 2000), (50, 0, 2000, 3000), (50, 1, 1000, 2500)),
        ),
        "Flow": (
            "in_table in_id out_table out_id",
            ("Instruction", 0, "DmaPacketAggregated", 50),
        ),
    }
