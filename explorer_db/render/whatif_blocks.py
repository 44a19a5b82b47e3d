"""The rows of `whatif` as the blocks of a page. A `change` is in words, or None for no change."""

import math
from collections.abc import Iterator, Sequence

from explorer_db.analysis.causal.selectors import Selector
from explorer_db.analysis.results import Row
from explorer_db.analysis.templates import format_value
from explorer_db.definitions.window import Window
from explorer_db.render.blocks import Block, Grid, Heading, Paragraph, plain

_WIDTH = 100
_COLUMNS = {
    "trace": ("trace", None),
    "execution": ("execution", "count"),
    "measured_ns": ("measured", "ns"),
    "kernel_ns": ("kernel's part", "ns"),
    "replayed_ns": ("replayed", "ns"),
    "predicted_ns": ("predicted", "ns"),
    "saving_ns": ("saving", "ns"),
    "limited_by": ("limited by", None),
    "limit_share": ("its share", "fraction"),
    "unknown_share": ("unexplained", "fraction"),
}


def change_in_words(
    selectors: Sequence[Selector], mended: Sequence[str], window: Window
) -> str | None:
    """Say what was changed, to follow "What if"."""
    parts = [
        f"{each} is removed" if math.isinf(each.factor) else f"{each} is {each.factor:g}x as fast"
        for each in selectors
    ]
    parts += [f"the finding {rule} is mended" for rule in mended]
    bounds = [
        f" {word} {window[name]} ns"
        for word, name in (("from", "start_ts"), ("until", "end_ts"))
        if window.get(name) is not None
    ]
    return " and ".join(parts) + "".join(bounds) if parts else None


def title(change: str | None) -> str:
    """Ask the question."""
    return f"What if {change}?" if change else "What limits it as it is?"


def opening(rows: Sequence[Row], change: str | None) -> Iterator[Block]:
    """Yield the question and, for one trace, its answer."""
    yield Heading(title(change), 1)
    if len(rows) == 1:
        yield Paragraph(_verdict(rows[0], is_changed=bool(change)), strong=True)


def closing(rows: Sequence[Row], change: str | None) -> Iterator[Block]:
    """Yield the table, without the columns that only repeat the measured time."""
    hidden = set() if change else {"predicted_ns", "saving_ns"}
    if all(row["replayed_ns"] in (None, row["measured_ns"]) for row in rows):
        hidden.add("replayed_ns")
    shown = {name: column for name, column in _COLUMNS.items() if name not in hidden}
    yield Grid(
        [heading for heading, _ in shown.values()],
        [[format_value(row[name], unit) for name, (_, unit) in shown.items()] for row in rows],
        [unit is not None for _, unit in shown.values()],
    )
    after = " after the change" if change else ""
    note = " A prediction comes from a replay: confirm it with a new capture." if change else ""
    yield Paragraph(f"Times are of one execution, and shares of the critical path{after}.{note}")


def text(rows: Sequence[Row], change: str | None) -> str:
    """Return it all as plain text."""
    return plain([*opening(rows, change), *closing(rows, change)], _WIDTH)


def _verdict(row: Row, *, is_changed: bool) -> str:
    measured, predicted = (
        format_value(row[name], "ns") for name in ("measured_ns", "predicted_ns")
    )
    verdict = f"Measured {measured}."
    if is_changed:
        saving = row["saving_ns"]
        share = format_value(abs(saving) / row["measured_ns"], "fraction")
        size = f"{format_value(abs(saving), 'ns')} ({share}) {'less' if saving > 0 else 'more'}"
        verdict = f"Measured {measured}, predicted {predicted}: {size if saving else 'no gain'}."
    if row["limited_by"]:
        verdict += (
            f" The largest part of the critical path is {'then ' * is_changed}{row['limited_by']},"
            f" with {format_value(row['limit_share'], 'fraction')}."
        )
    return verdict
