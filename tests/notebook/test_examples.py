"""The example notebooks run, and come to the faults that were planted in their captures."""

import json
from pathlib import Path

import pytest
from IPython.utils.capture import capture_output

from explorer_db.synth.faults import Fault, Tuned
from explorer_db.synth.job import DELAY_NS, MS, SLOW_RANK

EXAMPLES = Path(__file__).parents[2] / "examples"


def cells(name):
    return json.loads((EXAMPLES / name).read_text(encoding="utf-8"))["cells"]


def run(shell, name):
    """Return the notebook's variables, and the HTML that it showed."""
    shown = []
    shell.displayhook.write_format_data = lambda forms, _: shown.append(forms)
    with capture_output() as captured:
        for cell in cells(name):
            if cell["cell_type"] == "code":
                shell.run_cell("".join(cell["source"])).raise_error()
    assert captured.stderr == ""
    assert "Traceback" not in captured.stdout  # Of a result that could not show itself.
    shown += [each.data for each in captured.outputs]
    return shell.user_ns, "".join(forms.get("text/html", "") for forms in shown)


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.ipynb")))
def test_it_is_stored_without_outputs_and_labelled_synthetic(name):
    assert [
        cell for cell in cells(name) if cell.get("outputs") or cell.get("execution_count")
    ] == []
    assert "synthetic" in "".join(cells(name)[0]["source"])


def test_tuning_a_kernel_ends_with_the_spill_gone(shell):
    made, shown = run(shell, "tuning-a-kernel.ipynb")
    hidden = Tuned(tiles=24, fault=Fault.SPILLED).variables[-1]
    assert made["report"].fired[0].place.startswith("tensor hidden")
    spilled = made["tensors"].set_index("tensor").loc["hidden"]
    assert spilled.loaded_bytes == spilled.stored_bytes == hidden.size
    assert "ACTIVATE" in set(made["tail"].opcode)
    changes = made["diff"].changes
    moved = [
        (each.key, each.change) for each in changes if each.section == "tensors" and each.change
    ]
    assert moved == [("hidden (spill)", -2 * hidden.size)]
    assert "at equal FLOPs" in made["diff"].verdict
    assert made["estimated_ns"] == pytest.approx(made["saved_ns"], rel=0.25)
    assert shown.count("<iframe") == 3
    assert "Engine timeline" in shown


def test_finding_a_straggler_ends_with_its_rank_and_call(shell):
    made, shown = run(shell, "finding-a-straggler.ipynb")
    assert made["slow_rank"] == SLOW_RANK
    worst = made["extra"].iloc[0]
    assert (worst["name"], worst.extra_ms) == ("log_metrics", pytest.approx(DELAY_NS / MS))
    first = made["report"].fired[0]
    assert (first.rule, first.figures["span"]) == ("straggler", "log_metrics")
    assert shown.count("<iframe") == 2
