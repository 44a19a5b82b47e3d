"""Takes the recommendations out of a model's reply, whatever stands around them."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice

from explorer_db.analysis.report.findings import Finding
from explorer_db.analysis.templates import counted
from explorer_db.assist.recommend import MAX_RECOMMENDATIONS
from explorer_db.common.escape import one_line
from explorer_db.errors import ModelError

TEXTS = ("symptom", "change", "effort", "trade_off", "gain")

_KEYS = {name.replace("_", ""): name for name in ("finding", *TEXTS)} | {
    "rule": "finding",
    "findingname": "finding",
    "symptoms": "symptom",
    "changes": "change",
    "tradeoffs": "trade_off",
    "expectedgain": "gain",
}
_MAX_CHARACTERS = 200_000
_MAX_BRACES = 500
_MAX_TEXT_LENGTH = 1_200
_MAX_QUOTED = 160
# Numbers stay as they were written, and a string may hold a line break.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
_TRAILING_COMMA = re.compile(r'(?<=["\]}]),(?=\s*\})')
_NUMBERING = re.compile(r"^ *\d[.)] ", re.MULTILINE)

Proposal = tuple[str, dict[str, str]]
"""The rule that it rests on, and its texts by name."""


def proposals(
    reply: str, findings: Mapping[str, Finding], model: str
) -> tuple[list[Proposal], list[str]]:
    """Return the first few that can be used, and sentences on the others; or raise `ModelError`."""
    answer = reply.rpartition("</think>")[2][:_MAX_CHARACTERS]
    found = max(list(_objects(answer)), list(_objects(_TRAILING_COMMA.sub("", answer))), key=len)
    distinct = list({tuple(texts.items()): texts for texts in found}.values())
    named = [(_rule(texts.get("finding", ""), findings), texts) for texts in distinct]
    usable = [(rule, texts) for rule, texts in named if rule and texts.get("change")]
    if not usable:
        problem = (
            "none of its items names both a finding of the report and a change"
            if found
            else "it is not the JSON that was asked for"
        )
        raise ModelError(
            f"The reply of {model} cannot be used: {problem}. Try a larger model, or none for the "
            f"report's own advice. It began: {one_line(_text(answer[:_MAX_QUOTED]))}"
        )
    dropped = {
        "of the reply without a change, or without one of the findings sent": len(named)
        - len(usable),
        f"of the reply beyond the first {MAX_RECOMMENDATIONS}": len(usable[MAX_RECOMMENDATIONS:]),
    }
    notes = [f"Dropped: {counted(n, 'item')} {why}." for why, n in dropped.items() if n]
    return usable[:MAX_RECOMMENDATIONS], notes


def _objects(reply: str) -> Iterator[dict[str, str]]:
    """Try each brace, so that neither a wrapper nor a broken neighbour hides an item."""
    end = 0
    for brace in islice(re.finditer(r'\{\s*"', reply), _MAX_BRACES):
        if brace.start() < end:
            continue
        try:
            value, after = _DECODER.raw_decode(reply, brace.start())
            keys = {key: _KEYS.get(re.sub("[^a-z]", "", key.lower())) for key in value}
            texts = {name: _text(value[key]) for key, name in keys.items() if name}
        except (ValueError, RecursionError):
            continue
        if len(texts) > 1:
            end = after
            yield texts


def _text(value: object) -> str:
    """Return any JSON value as one paragraph of bounded length."""
    if isinstance(value, dict):
        value = "; ".join(f"{key}: {_text(each)}" for key, each in value.items())
    elif isinstance(value, list):
        value = "; ".join(map(_text, value))
    if not isinstance(value, str):
        return ""
    text = " ".join(_NUMBERING.sub("- ", value).encode(errors="replace").decode().split())
    if len(text) <= _MAX_TEXT_LENGTH:
        return text
    return f"{text[:_MAX_TEXT_LENGTH].rsplit(' ', 1)[0]} ... (cut)"


def _rule(given: str, findings: Mapping[str, Finding]) -> str | None:
    """Return the one rule whose name or title was given, alone or among other words."""
    spellings = {rule: (_plain(rule), _plain(each.title)) for rule, each in findings.items()}
    exact = [rule for rule, names in spellings.items() if _plain(given) in names]
    among = [rule for rule, names in spellings.items() if any(n in _plain(given) for n in names)]
    chosen = exact or among
    return chosen[0] if len(chosen) == 1 else None


def _plain(name: str) -> str:
    words = re.findall(r"[^\W_]+", name.lower())
    return f" {' '.join(words)} "
