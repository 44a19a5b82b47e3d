"""The graph's tables follow a query's window, in a confined session too."""

import pytest

import explorer_db
from explorer_db.synth.raw.neff import write_neff
from explorer_db.synth.raw.ntff import write_ntff
from explorer_db.synth.session import Session
from explorer_db.synth.workload import Workload


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    folder, workload = tmp_path_factory.mktemp("capture"), Workload(executions=3, cores=1, tiles=2)
    session = Session([workload])
    write_ntff(session, folder / "profile.ntff")
    write_neff(session.models[workload.uuid], folder / "model.neff")
    return folder


@pytest.mark.parametrize("confined", [False, True])
def test_an_execution_is_chosen_for_one_query_only(capture, confined):
    with explorer_db.open(capture, confined=confined) as profile:
        runs = profile.sql(
            "SELECT execution_index AS index, execution_start_ts AS start, execution_end_ts AS stop"
            " FROM ExecutionInfo ORDER BY stop - start, index"
        )
        for index, start, stop in runs.iloc[[0, 2]].itertuples(index=False):
            for query, time in (("critical_path", "first_ts"), ("idle_gaps", "start_ts")):
                rows = profile.run(query, {"execution": int(index)})
                assert set(rows.execution) == {index}
                assert rows[time].between(start, stop).all()
        typical = profile.sql("SELECT DISTINCT execution_index FROM CausalNode").execution_index
        assert typical.tolist() == [runs["index"][1]]
