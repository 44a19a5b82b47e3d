"""A NEFF beside a trace that it does not belong to."""

from dataclasses import replace

import pytest

from explorer_db.synth.raw.neff import write_neff
from explorer_db.synth.raw.ntff import write_ntff
from explorer_db.synth.session import Session
from explorer_db.synth.workload import Workload
from tests.readers.loaded import ask, losses


class OneCoreWorks(Workload):
    """As in most real kernels, the second core's program is the same whatever the kernel."""

    working_cores = 1


@pytest.mark.parametrize(("same_uuid", "code"), [(False, "missing_neff"), (True, "wrong_neff")])
def test_nothing_is_taken_from_another_models_neff(tmp_path, same_uuid, code):
    session, other = (Session([Workload(tiles=tiles, steps=1)]) for tiles in (1, 2))
    [(uuid, model)], [stranger] = session.models.items(), other.models.values()
    session.models[uuid] = replace(model, workload=OneCoreWorks(tiles=1, steps=1))
    write_ntff(session, tmp_path / "profile.ntff")
    path = tmp_path / "model.neff"
    write_neff(replace(stranger, workload=OneCoreWorks(tiles=2, steps=1)), path)
    if same_uuid:
        path.write_bytes(path.read_bytes().replace(stranger.workload.uuid, uuid))

    assert losses(tmp_path) == [(code, "warning", 1)]
    assert ask(tmp_path, "SELECT count(compiler_pc), count(layer) FROM Instruction") == [(0, 0)]
    assert ask(tmp_path, "SELECT count(load_to_sbuf_dma_count) FROM TensorInfo") == [(0,)]
