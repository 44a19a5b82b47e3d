"""The limits of a capture, as a few lines for the end of a report."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from explorer_db.analysis.results import Results, Row
from explorer_db.analysis.templates import counted
from explorer_db.errors import some

_MAX_LINES = 6


def cautions(results: Results) -> list[str]:
    """Return a line for each kind of limit, the worst first, however many traces share it."""
    groups: dict[tuple[str, str | None], list[Row]] = defaultdict(list)
    for row in _relevant(results.rows("checks")):
        # One code covers all that the vendor's exporter may say.
        groups[row["code"], row["message"] if row["code"] == "vendor_warning" else None].append(row)
    lines = [_line(rows, len(results.traces)) for rows in groups.values()]
    if rest := lines[_MAX_LINES:]:
        return [*lines[:_MAX_LINES], f"The query `checks` lists {len(rest):,} more."]
    return lines


def _relevant(rows: Sequence[Row]) -> Iterator[Row]:
    """Leave out what bears on no figure of a report, and what another row says better."""
    unlisted = {row["trace"] for row in rows if row["code"] == "unlisted_dma"}
    for row in rows:
        is_duplicate = row["trace"] in unlisted and "dynamic DMA metadata" in str(row["message"])
        if row["code"] != "no_compiler_metrics" and not is_duplicate:
            yield row


def _line(rows: Sequence[Row], traces: int) -> str:
    first = rows[0]
    if first["code"] == "skipped_file":
        files = [PurePath(row["path"] or "").name for row in rows]
        return f"{counted(len(files), 'file')} could not be used: {some(files)}."
    message = f"{str(first['message']).rstrip('.')}."
    names = list(dict.fromkeys(row["trace"] for row in rows if row["trace"]))
    if len({row["message"] for row in rows}) > 1:
        whose = f"In {first['trace']}: " if first["trace"] and traces > 1 else ""
        return f"{whose}{message} The query `checks` lists {len(rows) - 1:,} more like it."
    if len(names) in (0, traces):
        return message
    return f"In {counted(len(names), 'trace') if names[1:] else names[0]}: {message}"
