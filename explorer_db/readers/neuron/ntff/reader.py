"""The format: an NTFF with the NEFFs of its models, or a NEFF alone."""

from collections.abc import Iterator
from dataclasses import replace

from explorer_db.common.issues import Issue, Severity
from explorer_db.definitions.window import Window
from explorer_db.errors import InputError
from explorer_db.io.errors import input_errors
from explorer_db.io.files import InputFile
from explorer_db.io.prefetch import prefetch_several
from explorer_db.readers.base import Batch, Context, Format, Item, Recording
from explorer_db.readers.common.trace_info import trace_of
from explorer_db.readers.common.typed_rows import rows_from_records
from explorer_db.readers.neuron.neff.model import Neff, load_neff, shared_neff
from explorer_db.readers.neuron.neff.tables import model_tables
from explorer_db.readers.neuron.ntff import neff_lookup
from explorer_db.readers.neuron.ntff.container import Container, is_ntff, read_metadata
from explorer_db.readers.neuron.ntff.cores import CHECKED_CHIPS, has_collectives, models
from explorer_db.readers.neuron.ntff.metadata import model_names
from explorer_db.readers.neuron.ntff.partial import PartialContainer
from explorer_db.readers.neuron.ntff.trace import decode
from explorer_db.readers.traits import Traits

MAX_PREFETCHED_BYTES = 8 << 20
_PREFETCHED_SHARE = 16


def _recognises(file: InputFile) -> bool:
    return is_ntff(file) or neff_lookup.is_model(file)


def _read(recording: Recording, context: Context, window: Window | None = None) -> Iterator[Item]:
    file = recording[0]
    if neff_lookup.is_model(file):
        yield from _model_alone(file, context)
    elif not file.head:
        message = f"{file.shown} is empty, as the trace of a core that ran nothing is."
        yield Issue("idle_core", "info", message, path=file.shown)
    else:
        yield from _trace(recording, context, window)


def _model_alone(file: InputFile, context: Context) -> Iterator[Item]:
    yield replace(trace_of(file, "model"), format="neff")
    neff = load_neff(file)
    yield from [*neff.issues, *model_tables(neff, [])]
    about = {"compiler_version": neff.compiler_version, "profile_name": file.name}
    about["nki_version"] = neff.nki_version
    yield from rows_from_records("Metadata", [about], file.shown, context)


def _trace(recording: Recording, context: Context, window: Window | None) -> Iterator[Item]:
    root, trace = read_metadata(recording[0])[1], trace_of(recording[0], "device")
    # The file knows better than its folder: a replay is often saved beside the run that it repeats.
    yield replace(
        trace,
        instance_id=root.instance_id or trace.instance_id,
        process_id=root.pid % 2**63 or trace.process_id,
    )
    partial = PartialContainer(recording[0], context.scratch, window) if window else None
    container = partial or Container(recording[0], context.scratch)
    files = neff_lookup.neffs_by_model(root, recording)
    neffs: dict[int, Neff] = {}
    for model, file in files.items():
        try:
            with input_errors(file.shown):
                neffs[model] = shared_neff(file, context.cache)
        except InputError as error:
            yield Issue("bad_file", "warning", str(error), path=file.shown)
        else:
            yield from neffs[model].issues
    names = model_names(root, {model: file.name for model, file in files.items()})
    message = (
        "No NEFF has this model's UUID, so tensor names, source lines, spills and dependencies "
        "are unknown. Put the NEFF that was run beside the trace."
    )
    unmatched = "" if files else "".join(f"{f.name} is of another model. " for f in recording[1:])
    for model, name in enumerate(names):
        if model not in files:
            severity: Severity = "warning" if unmatched else "info"
            yield Issue("missing_neff", severity, unmatched + message, location=name)
    items = decode(container, neffs, names, context)
    if partial:
        items = partial.checked(items)
    enough = min(recording[0].size // _PREFETCHED_SHARE, MAX_PREFETCHED_BYTES)
    yield from prefetch_several(items, _bytes, enough) if context.threads > 1 else items


def _bytes(item: Item) -> int:
    return int(item.rows.get_total_buffer_size()) if isinstance(item, Batch) else 0


def _is_fullest(recording: Recording) -> bool:
    """With its NEFFs, a trace that we can decode whole says more than the vendor's export of it."""
    try:
        with input_errors(recording[0].shown):
            root = read_metadata(recording[0])[1]
    except InputError:
        return False
    is_checked = root.arch in CHECKED_CHIPS and len(root.executions) <= 1
    has_neff = len(models(root)) == 1 == len(neff_lookup.neffs_by_model(root, recording))
    return is_checked and has_neff and not has_collectives(root)


FORMAT = Format(
    "ntff",
    _read,
    _recognises,
    group=neff_lookup.group,
    is_fullest=_is_fullest,
    kind="device",
    read_window=_read,
    traits=Traits(is_native=True, is_batched=True),
)
