"""Diagnoses each device trace that has a causal graph, for the rules that read one."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from explorer_db.analysis.results import Results
from explorer_db.analysis.templates import counted, format_value
from explorer_db.definitions.rules import Rule
from explorer_db.errors import some

if TYPE_CHECKING:
    from explorer_db.analysis.causal.summary import Diagnosis

_NOTABLE_UNKNOWN = 0.05
_NO_INSTRUCTIONS = "It has no instructions."


@dataclass(frozen=True)
class Diagnoses:
    """By the trace's name. `shortfalls` says why each of the others has none.

    The traces `outside` have no part of their kernel in the window.
    """

    made: dict[str, "Diagnosis"] = field(default_factory=dict)
    shortfalls: dict[str, str] = field(default_factory=dict)
    outside: list[str] = field(default_factory=list)

    def cautions(self) -> list[str]:
        """Say what the findings of device traces rest on, where that is not all of a trace."""
        lines = (
            [f"The kernel of {some(self.outside)} is outside the window."] if self.outside else []
        )
        for why in dict.fromkeys(self.shortfalls.values()):
            names = [name for name, own in self.shortfalls.items() if own == why]
            whose = (
                f"In {some(names)}, savings"
                if self.made or names != list(self.shortfalls)
                else "Savings"
            )
            lines.append(f"{whose} are bounds, as the trace cannot be replayed. {why}")
        whose = "In {}: " if len(self.made) > 1 else ""
        if typical := [(n, d.execution) for n, d in self.made.items() if d.execution.runs > 1]:
            name, run = typical[0]
            lines.append(
                f"{whose.format(name)}Findings are of execution {run.index}, a typical one of "
                f"{counted(run.runs, 'execution')} of its model. Savings count all of those."
            )
        if mixed := [(n, d.execution) for n, d in self.made.items() if d.execution.other_models]:
            name, run = mixed[0]
            lines.append(
                f"{whose.format(name)}The verdict, findings and shares are of the model of "
                f"execution {run.index}, which takes the most time. They leave out "
                f"{counted(run.other_models, 'other model')}: choose one with --execution."
            )
        name, worst = max(self.made.items(), key=lambda p: p[1].unknown_share, default=("", None))
        if worst and worst.unknown_share >= _NOTABLE_UNKNOWN:
            share = format_value(worst.unknown_share, "fraction")
            lines.append(
                f"{whose.format(name)}{share} of the critical path is waiting of unknown cause."
            )
        return lines


def causal_thresholds(
    rules: Mapping[str, Rule], given: Mapping[str, Mapping[str, object]]
) -> dict[str, dict[str, object]]:
    """Return all the thresholds of each rule that reads the graph."""
    return {
        name: rule.definition.bind(given.get(name, {}))
        for name, rule in rules.items()
        if rule.on_path
    }


def diagnose_traces(
    results: Results,
    thresholds: Mapping[str, Mapping[str, object]],
    meanwhile: AbstractContextManager[None] | None = None,
) -> Diagnoses:
    """Hold one graph at a time. `meanwhile` is entered while graphs are built, if any are."""
    whole = [
        trace["name"]
        for trace in results.traces
        if trace["kind"] == "device" and not (trace["is_filtered"] or trace["is_sampled"])
    ]
    if not whole or not results.has_rows("Instruction"):
        return Diagnoses({}, dict.fromkeys(whole, _NO_INSTRUCTIONS))
    with meanwhile or nullcontext():
        return _diagnose(results, whole, thresholds)


def _diagnose(
    results: Results, whole: Sequence[str], thresholds: Mapping[str, Mapping[str, object]]
) -> Diagnoses:
    from explorer_db.analysis.causal.kernel import Kernel
    from explorer_db.analysis.causal.summary import summarise

    found = Diagnoses()
    for name, tables in results.each_trace(whole):
        kernel = Kernel.of(tables)
        if kernel is None and not results.has_window:
            found.shortfalls[name] = _NO_INSTRUCTIONS
        elif kernel is None or not kernel.length_ns:
            found.outside.append(name)
        elif shortfall := kernel.graph.shortfall:
            found.shortfalls[name] = shortfall
        else:
            diagnosis = summarise(kernel, thresholds)
            if diagnosis.shortfall:
                found.shortfalls[name] = diagnosis.shortfall
            else:
                found.made[name] = diagnosis
        del kernel
    return found
