"""Call stacks: the framework's, and those of NKI kernels with their loop iterations."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer_db.codecs.protobuf.messages.debug_info_pb2 import Level
from explorer_db.common.arrays import flags, texts, to_arrow, to_numpy
from explorer_db.readers.neuron.neff.archive import Archive
from explorer_db.readers.neuron.neff.column_ops import find, from_rows, gather

_FRAMES = "debug_info/debug_info_stack_frame_index.dbg"
_KERNELS = "kernel_debug_info.json"

Row = dict[str, Any]


def read_stack_frames(archive: Archive) -> dict[str, pa.Table]:
    """Return the four StackFrame tables, or none."""
    if _FRAMES in archive.names():
        with archive.optional(_FRAMES, "stack frames"):
            return _frame_tables(Level.FromString(archive.read(_FRAMES)).frame_table)
    return {}


def _frame_tables(table: Any) -> dict[str, pa.Table]:
    def numbered(rows: list[Row], **types: type) -> pa.Table:
        return from_rows(
            [{"id": str(at), **row} for at, row in enumerate(rows, 1)], id=str, **types
        )

    def names(values: list[bytes]) -> pa.Table:
        return numbered([{"name": value.decode(errors="replace")} for value in values], name=str)

    places = [
        {"file_name_id": at.file, "function_name_id": at.function, "line_number": at.line}
        for at in table.locations
    ]
    frames = [
        {"file_location_id": frame.location, "parent_frame_id": str(frame.caller)}
        for frame in table.frames
    ]
    return {
        "StackFrameFileName": names(table.files),
        "StackFrameFunctionName": names(table.functions),
        "StackFrameFileLocation": numbered(
            places, file_name_id=int, function_name_id=int, line_number=int
        ),
        "StackFrame": numbered(frames, file_location_id=int, parent_frame_id=str),
    }


@dataclass
class _Kernels:
    """The rows found so far. Frames and iterations are numbered from 1 across all kernels."""

    instructions: list[Row] = field(default_factory=list)
    frames: list[Row] = field(default_factory=list)
    iterations: list[Row] = field(default_factory=list)

    def walk(self, nodes: list[Row], operation: int, within: Row) -> None:
        """Add a tree. `within` has the columns that an instruction at this depth gets."""
        for node in nodes:
            ((kind, body),) = node.items()
            here = within | {"line_number": body.get("line") or None}
            if kind == "inst":
                name = f"{body['name']}:{operation}"
                self.instructions.append(here | {"kernel_instruction_name": name})
            elif kind == "func":
                self.walk(body.get("children", []), operation, self._call(body, here))
            elif kind == "iter":
                self.walk(body.get("children", []), operation, self._iteration(body, here))
            else:
                self.walk(body.get("children", []), operation, within)

    def _call(self, body: Row, outer: Row) -> Row:
        inner = outer | {
            "stack_frame_id": len(self.frames) + 1,
            "stack_frame_depth": outer["stack_frame_depth"] + 1,
            "file_path": body.get("file"),
        }
        caller = {"parent_stack_frame_id": outer.get("stack_frame_id")}
        # A function's line is that of its definition. The line that called it is not recorded.
        function = {
            "fully_qualified_function_name": body["name"],
            "function_line_number": outer["line_number"],
        }
        self.frames.append(inner | caller | function)
        return inner

    def _iteration(self, body: Row, outer: Row) -> Row:
        number, value = len(self.iterations) + 1, str(body["val"])
        is_number = value.removeprefix("-").isdecimal() and len(value) < 19
        row = {
            "iteration_variable_id": number,
            "parent_iteration_variable_id": outer.get("iteration_variables_id"),
            "variable_name": body["var"],
            "variable_value": int(value) if is_number else None,
        }
        self.iterations.append(outer | row)
        depth = outer["iteration_variable_depth"] + 1
        return outer | {"iteration_variables_id": number, "iteration_variable_depth": depth}

    def tables(self) -> dict[str, pa.Table]:
        place = {"pcore_idx": int, "file_path": str, "line_number": int}
        return {
            "KernelInstructions": from_rows(
                self.instructions,
                kernel_instruction_name=str,
                stack_frame_id=int,
                stack_frame_depth=int,
                iteration_variables_id=int,
                iteration_variable_depth=int,
                **place,
            ),
            "KernelStackFrames": from_rows(
                self.frames,
                stack_frame_id=int,
                fully_qualified_function_name=str,
                parent_stack_frame_id=int,
                function_line_number=int,
                **place,
            ),
            "KernelIterationVariables": from_rows(
                self.iterations,
                iteration_variable_id=int,
                variable_name=str,
                variable_value=int,
                parent_iteration_variable_id=int,
                **place,
            ),
        }


class KernelCall(NamedTuple):
    """A tensorizer operation that calls a kernel, and the member with that call's instructions."""

    operation: int
    kernel_name: str | None
    member: str


def read_kernel_calls(archive: Archive) -> list[KernelCall]:
    """Return the calls of NKI kernels that the NEFF lists."""
    if _KERNELS in archive.names():
        with archive.optional(_KERNELS, "the call sites, call stacks and loops of kernels"):
            return [
                KernelCall(
                    int(np.int64(entry["parent_tensorizer_id"])),
                    str(entry.get("kernel_name") or "") or None,
                    entry["file_name"],
                )
                for entry in archive.json(_KERNELS)["debug_info_files"]
            ]
    return []


def call_sites(calls: Sequence[KernelCall], operations: pa.Table) -> pa.Table:
    """Return the columns of NkiKernelCallSites that are the same in every execution."""
    kernel_names = {call.operation: call.kernel_name for call in calls}
    ids = np.array(sorted(kernel_names), np.int64)
    # Joining the chunks of an empty result would import pandas.
    framework_ids = to_numpy(operations["raw_framework_id"], 0)
    is_known = flags(pc.is_valid(operations["raw_framework_id"]))
    parents = gather(to_arrow(framework_ids, is_known), find(to_numpy(operations["id"]), ids))
    offsets = np.append(0, np.cumsum(to_numpy(parents.is_valid()))).astype(np.int32)
    listed = parents.drop_null().cast(pa.string())
    return pa.table(
        {
            "nki_call_site_id": to_arrow(ids),
            "kernel_name": texts([kernel_names[id] for id in ids.tolist()]),
            "parent_framework_ids": pa.ListArray.from_arrays(to_arrow(offsets), listed),
        }
    )


def read_kernels(archive: Archive, calls: Sequence[KernelCall]) -> dict[str, pa.Table]:
    """Return the three Kernel tables, or none."""
    if calls:
        with archive.optional(_KERNELS, "the call stacks and loops of kernels"):
            kernels = _Kernels()
            for call in calls:
                for core, tree in enumerate(archive.json(call.member)):
                    top = {"pcore_idx": core, "stack_frame_depth": 0, "iteration_variable_depth": 0}
                    kernels.walk(tree["info"], call.operation, top)
            return kernels.tables()
    return {}
