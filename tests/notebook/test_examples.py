"""The example notebooks run in a kernel, and come to the faults that were planted in them."""

import ast
from pathlib import Path

import nbclient
import nbformat
import pytest

from explorer_db.synth.faults import Fault, Tuned
from explorer_db.synth.job import DELAY_NS, MS, SLOW_RANK
from tests.notebook.lab import environment

EXAMPLES = Path(__file__).parents[2] / "examples"


def cells(name):
    return nbformat.read(EXAMPLES / name, 4).cells


@pytest.fixture
def run(tmp_path, monkeypatch):
    for name, folder in environment(tmp_path).items():
        monkeypatch.setenv(name, folder)

    def run(name, **expressions):
        """Return the values of expressions after the last cell, and the HTML that was shown."""
        notebook = nbformat.read(EXAMPLES / name, 4)
        fields = ", ".join(f"{key}={code}" for key, code in expressions.items())
        notebook.cells.append(nbformat.v4.new_code_cell(f"print(dict({fields}))"))
        nbclient.execute(notebook, cwd=tmp_path, timeout=600)
        *outputs, last = (each for cell in notebook.cells for each in cell.get("outputs", ()))
        # A result that cannot show itself gives an error, though its cell succeeds.
        assert [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"] == []
        shown = "".join(each.get("data", {}).get("text/html", "") for each in outputs)
        return ast.literal_eval(last.text), shown

    return run


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.ipynb")))
def test_it_is_stored_without_outputs_and_labelled_synthetic(name):
    assert [
        cell for cell in cells(name) if cell.get("outputs") or cell.get("execution_count")
    ] == []
    assert "synthetic" in "".join(cells(name)[0]["source"])


def test_tuning_a_kernel_ends_with_the_spill_gone(run):
    made, shown = run(
        "tuning-a-kernel.ipynb",
        place="report.fired[0].place",
        spilled="tensors.set_index('tensor').loc['hidden'].to_dict()['stored_bytes']",
        tail="list(tail.opcode)",
        moved="[(c.key, c.change) for c in diff.changes if c.section == 'tensors' and c.change]",
        verdict="diff.verdict",
        times="(int(predicted_ns), saved_ns)",
        ratios="{(row['variant'], row['tiles']): row['ratio'] for row in comparison.rows}",
    )
    hidden = Tuned(tiles=24, fault=Fault.SPILLED).variables[-1]
    assert made["place"].startswith("tensor hidden")
    assert made["spilled"] == hidden.size
    assert "ACTIVATE" in made["tail"]
    assert made["moved"] == [("hidden (spill)", -2 * hidden.size)]
    assert "at equal FLOPs" in made["verdict"]
    predicted_ns, saved_ns = made["times"]
    assert predicted_ns == pytest.approx(saved_ns, rel=0.25)
    ratios = made["ratios"]
    assert max(ratios["fused", 8], ratios["fused", 24]) < 1
    assert ratios["two_passes", 8] == ratios["two_passes", 24] == 1
    assert shown.count("<iframe") == 5


def test_finding_a_straggler_ends_with_its_rank_and_call(run):
    made, shown = run(
        "finding-a-straggler.ipynb",
        rank="int(slow_rank)",
        worst="(extra['name'][0], float(extra.extra_ms[0]))",
        first="(report.fired[0].rule, report.fired[0].figures['span'])",
    )
    assert made["rank"] == SLOW_RANK
    assert made["worst"] == ("log_metrics", pytest.approx(DELAY_NS / MS))
    assert made["first"] == ("straggler", "log_metrics")
    assert shown.count("<iframe") == 2
