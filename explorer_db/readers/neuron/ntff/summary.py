"""The row of Summary. A figure that depends on something undecoded or lost is left out."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from explorer_db.common.arrays import flags, to_arrow, to_numpy
from explorer_db.readers.neuron.neff.tables import tensor_sizes
from explorer_db.readers.neuron.ntff.container import RECORD_BYTES
from explorer_db.readers.neuron.ntff.core_decoder import Totals
from explorer_db.readers.neuron.ntff.cores import (
    CHIPS,
    DMA,
    INSTRUCTIONS,
    SEMAPHORES,
    Chip,
    has_collectives,
)
from explorer_db.readers.neuron.ntff.rollups import Row, keyed, ratio
from explorer_db.readers.neuron.ntff.slot_totals import SlotTotals
from explorer_db.readers.neuron.ntff.slots import ACTIVATE, EVENT_SEMAPHORE, MATMUL
from explorer_db.readers.neuron.programs import ENGINES

_S = 1e12
_ACTIVATIONS = (ACTIVATE, 0x22)  # And ACTIVATE_QUANTIZE.
_DYNAMIC = ("software_dynamic", "hardware_dynamic")
# Each figure that is a column of Instruction added up, and what leaves it unknown.
_SUMS = {
    "hardware_flops": ("raw_flops", "flops"),
    "adjusted_hardware_flops": ("adjusted_flops", "flops"),
    "transpose_flops": ("flops_transpose", "flops"),
    "adjusted_transpose_flops": ("adjusted_flops_transpose", "flops"),
    **{
        f"{name}_bytes": (f"{name}_bytes", needs)
        for needs, names in (
            ("hbm", "hbm_read hbm_write"),
            ("hbm|spill", "spill_save spill_reload input_queue output_queue weight_queue"),
            ("sbuf", "sbuf_read sbuf_write"),
            ("psum", "psum_read psum_write psum_read_sbuf_write"),
        )
        for name in names.split()
    },
}


def summary(slot_totals: Sequence[SlotTotals], total_ps: int) -> Row:
    """Return the figures of a trace, given the tally of each core."""
    decoder = slot_totals[0].decoder
    root, totals = decoder.container.root, decoder.totals
    row: Row = {"total_time": total_ps / _S if total_ps else None, "is_derived": False}
    row |= _model_figures(slot_totals)
    # Up to version 5 the vendor counts the whole stream, set-up included.
    recorded = (
        sum(s.size for t in slot_totals for s in t.decoder.core.streams(SEMAPHORES)) // RECORD_BYTES
    )
    if not root.executions:
        row["event_count"] = recorded
    elif decoder.filters.wants("SemaphoreUpdate") and SEMAPHORES not in totals.incomplete:
        row["event_count"] = totals.sums["events",]
    if INSTRUCTIONS not in totals.incomplete:
        row |= _engine_figures(totals) | _column_sums(slot_totals)
    # A capture can be made without the DMA stream, which says nothing of the DMA that took place.
    has_packets = DMA not in totals.incomplete and any(keyed(totals, "packets").values())
    if has_packets:
        row["dma_queue_count"] = sum(len(t.decoder.core.first_part.queues) for t in slot_totals)
        row |= _packet_figures(totals) | _transfer_figures(totals)
    if not has_collectives(root):
        for name in ("cc_op", "cc_cores_instruction"):
            row |= {f"{name}_count": 0, f"{name}_time": 0.0, f"{name}_active_time": 0.0}
        if has_packets and INSTRUCTIONS not in totals.incomplete:
            row["total_active_time"] = totals.intervals.length(lambda x: x[0] != "opcode") / _S
            row["total_exec_time"] = (max(totals.work_bounds) - min(totals.work_bounds)) / _S
    for name in [name for name in row if name.endswith("_active_time")]:
        row[f"{name}_percent"] = ratio(row[name], row["total_time"])
    return row | _utilisation(row, CHIPS[root.arch], len(slot_totals))


def _engine_figures(totals: Totals) -> Row:
    counts, times = keyed(totals, "count"), keyed(totals, "time")
    row: Row = {
        "matmul_instruction_count": sum(n for (_, code), n in counts.items() if code == MATMUL),
        "activate_instruction_count": sum(
            n for (_, code), n in counts.items() if code in _ACTIVATIONS
        ),
        "activate_instruction_time": sum(t for (_, c), t in times.items() if c in _ACTIVATIONS)
        / _S,
    }
    for number, engine in enumerate(ENGINES):
        name = f"{engine.lower()}_engine"
        labels = {label for label in totals.intervals.labels if label[:2] == ("engine", number)}
        working = [t for (e, code), t in times.items() if e == number and code != EVENT_SEMAPHORE]
        row[f"{name}_instruction_count"] = sum(n for (e, _), n in counts.items() if e == number)
        row[f"{name}_instruction_time"] = sum(working) / _S
        row[f"{name}_active_time"] = totals.intervals.length(labels.__contains__) / _S
    return row


def _column_sums(slot_totals: Sequence[SlotTotals]) -> Row:
    row: Row = {}
    cores = [_core_sums(tally) for tally in slot_totals]
    for figure in _SUMS:
        parts = [core[figure] for core in cores]
        if None not in parts:
            row[figure] = sum(part or 0 for part in parts)
    if "hbm_read_bytes" in row:
        row["estimated_hbm_bytes"] = sum(map(_estimated_bytes, slot_totals))
    if "psum_read_sbuf_write_bytes" in row:
        moves = [
            flags(pc.is_valid(t.decoder.slots.columns["psum_read_sbuf_write_bytes"]))
            for t in slot_totals
        ]
        row["psum_read_sbuf_write_count"] = sum(
            int(tally.counts[move].sum()) for tally, move in zip(slot_totals, moves, strict=True)
        )
    return row


def _estimated_bytes(tally: SlotTotals) -> int:
    columns = tally.decoder.slots.columns
    if "is_hbm_estimated" not in columns.column_names:
        return 0
    moved = to_numpy(pc.coalesce(columns["hbm_read_bytes"], columns["hbm_write_bytes"]), missing=0)
    return int(moved @ (tally.counts * flags(columns["is_hbm_estimated"])))


def _core_sums(tally: SlotTotals) -> dict[str, int | None]:
    columns = tally.decoder.slots.columns
    names = set(columns.column_names)
    lacking = columns["undecoded"].filter(to_arrow(tally.counts > 0)).unique().drop_null()
    undecoded = {figure for figures in lacking.to_pylist() for figure in figures.split(",")}

    @cache
    def present(name: str) -> NDArray[np.bool_]:
        return flags(pc.is_valid(columns[name])) if name in names else np.zeros(len(columns), bool)

    def is_undecoded(figure: str) -> bool:
        return not undecoded.isdisjoint(figure.split("|"))

    def total(column: str, needs: str) -> int | None:
        for word, source in (
            ("adjusted", "adjusted_flops"),
            ("transpose", "tensor_instruction_type"),
        ):
            if word in column and tally.counts[present("raw_flops") & ~present(source)].any():
                return None
        if is_undecoded(needs):
            return None
        return int(to_numpy(columns[column], missing=0) @ tally.counts) if column in names else 0

    return {figure: total(*source) for figure, source in _SUMS.items()}


def _packet_figures(totals: Totals) -> Row:
    counts, sizes = keyed(totals, "packets"), keyed(totals, "packet_bytes")
    row: Row = {
        "dma_packet_time": sum(keyed(totals, "packet_time").values()) / _S,
        "dma_active_time": totals.intervals.length(lambda label: label[0] == "dma") / _S,
    }
    for kind in ("static", *_DYNAMIC):
        count, size = counts.get((kind,), 0), sizes.get((kind,), 0)
        labels = {label for label in totals.intervals.labels if label[:2] == ("dma", kind)}
        row |= {
            f"{kind}_dma_packet_count": count,
            f"{kind}_dma_packet_percent": ratio(count, sum(counts.values())),
            f"{kind}_dma_size": size,
            f"{kind}_dma_size_percent": ratio(size, sum(sizes.values())),
            f"{kind}_dma_active_time": totals.intervals.length(labels.__contains__) / _S,
        }
    for share in ("packet_percent", "size_percent"):
        static = row[f"static_dma_{share}"]
        row[f"dynamic_dma_{share}"] = None if static is None else 1 - static
    return row


def _transfer_figures(totals: Totals) -> Row:
    if totals.sums["ungrouped",]:
        return {}
    count, size, time = (
        totals.sums[name,] for name in ("transfers", "transfer_bytes", "transfer_time")
    )
    return {
        "dma_transfer_count": count,
        "dma_transfer_total_bytes": size,
        "dma_transfer_time": time / _S,
        "dma_transfer_average_bytes": ratio(size, count),
    }


def _model_figures(slot_totals: Sequence[SlotTotals]) -> Row:
    decoder = slot_totals[0].decoder
    neffs = {model: part.neff for model, part in decoder.slots.parts.items()}
    ran = dict(zip(*np.unique(decoder.executions.model, return_counts=True), strict=True))
    row: Row = {}
    flops = [getattr(neffs.get(model), "model_flops", None) for model in ran]
    if None not in flops:
        row["model_flops"] = sum(
            int(n) * (f or 0) for n, f in zip(ran.values(), flops, strict=True)
        )
    if len(decoder.executions) == 1 and (neff := neffs.get(next(iter(ran)))):
        row |= tensor_sizes(neff)
    return row


def _less(row: Row, whole: str, part: str) -> int | None:
    return row[whole] - row[part] if whole in row and part in row else None


def _utilisation(row: Row, chip: Chip, cores: int) -> Row:
    """FLOPs are weighed by data type where that is known, as in the vendor's tools from 2.32."""
    seconds = row["total_time"] or 0
    core_peak = 2 * chip.array_side**2 * chip.tensor_ghz * 1e9
    ridge = core_peak * cores / chip.hbm_bytes_per_s
    traffic = row["hbm_read_bytes"] + row["hbm_write_bytes"] if "hbm_read_bytes" in row else None
    raw_useful = _less(row, "hardware_flops", "transpose_flops")
    basis = "adjusted_" if "adjusted_hardware_flops" in row else ""
    flops = row.get(f"{basis}hardware_flops")
    useful = _less(row, f"{basis}hardware_flops", f"{basis}transpose_flops")
    figures: Row = {
        "peak_flops_bandwidth_ratio": core_peak / chip.hbm_bytes_per_s,
        "mm_arithmetic_intensity": ratio(raw_useful, traffic),
        "hfu_estimated_percent": ratio(flops, core_peak * cores * seconds),
        "mbu_estimated_percent": ratio(traffic, chip.hbm_bytes_per_s * seconds),
        "mbu_min_read_util_percent": ratio(
            row.get("inputs_and_weights_size_bytes"), chip.hbm_bytes_per_s * seconds
        ),
    }
    # An NKI kernel has no FLOPs from the compiler.
    model = row.get("model_flops")
    for name, counted in (("mfu_inst", useful), ("mfu_hlo", model), ("mfu", model or useful)):
        limit = ratio(counted, traffic and traffic * ridge)
        figures[f"{name}_estimated_percent"] = ratio(counted, core_peak * cores * seconds)
        figures[f"{name}_max_achievable_estimated_percent"] = limit and min(limit, 1.0)
    for name, time in (
        ("neuroncore_cycle_count", "total_time"),
        ("dma_active_cycles", "dma_active_time"),
    ):
        if row.get(time) is not None:
            figures[name] = int(round(row[time] * chip.base_ghz * 1e9, 4))
    return figures
