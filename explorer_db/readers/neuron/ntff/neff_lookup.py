"""Finds the NEFF of each model of a trace, by UUID."""

from collections.abc import Sequence
from contextlib import suppress

from explorer_db.codecs.protobuf.messages.ntff_pb2 import Root
from explorer_db.errors import InputError
from explorer_db.io.errors import input_errors
from explorer_db.io.files import InputFile
from explorer_db.readers.base import Recording
from explorer_db.readers.neuron.neff.header import is_neff, read_header
from explorer_db.readers.neuron.ntff.container import read_metadata
from explorer_db.readers.neuron.ntff.cores import models

_UUID_BYTES = 16


def is_model(file: InputFile) -> bool:
    """Tell a NEFF, or a file that is meant to be one."""
    return is_neff(file) or file.name.lower().endswith(".neff")


def group(files: Sequence[InputFile]) -> list[Recording]:
    """Put each NTFF before its NEFFs. A NEFF that no trace ran is alone, once for each UUID."""
    neffs = [file for file in files if is_model(file)]
    uuids = _uuids(neffs)
    recordings: list[list[InputFile]] = []
    taken: set[bytes] = set()
    for trace in (file for file in files if file not in neffs):
        found: list[InputFile] = []
        with suppress(InputError), input_errors(trace.shown):  # Reading it will say what is wrong.
            found = list(_matches(read_metadata(trace)[1], trace, uuids).values())
        recordings.append([trace, *dict.fromkeys(found)])
        taken.update(uuids[neff] for neff in found)
    for recording in recordings:  # A trace without its own NEFF reports an unmatched one beside it.
        unmatched = [n for n in uuids if uuids[n] not in taken and n.folder == recording[0].folder]
        recording += [] if recording[1:] else unmatched[:1]
    for neff in neffs:
        if neff not in uuids or uuids[neff] not in taken:
            recordings.append([neff])
            taken.add(uuids.get(neff, b""))
    return [*recordings]


def neffs_by_model(root: Root, recording: Recording) -> dict[int, InputFile]:
    """Return the NEFFs of a recording, by the index of their model."""
    return _matches(root, recording[0], _uuids(recording[1:]))


def _uuids(neffs: Sequence[InputFile]) -> dict[InputFile, bytes]:
    uuids = {}
    for neff in neffs:
        with suppress(InputError):
            uuids[neff] = read_header(neff).uuid
    return uuids


def _matches(root: Root, trace: InputFile, uuids: dict[InputFile, bytes]) -> dict[int, InputFile]:
    """Before version 6 the UUID is cut at its first zero byte, so it may fit several, or be empty.

    The nearest is taken. Linking then checks that its programs are the trace's.
    """
    nearest = sorted(uuids, key=lambda neff: neff.folder != trace.folder)
    found: dict[int, InputFile] = {}
    for index, model in enumerate(models(root)):
        for neff in nearest:
            if len(model.uuid) == _UUID_BYTES:
                fits = uuids[neff] == model.uuid
            else:
                fits = uuids[neff].partition(b"\0")[0] == root.uuid[:_UUID_BYTES]
            if fits:
                found.setdefault(index, neff)
    return found
