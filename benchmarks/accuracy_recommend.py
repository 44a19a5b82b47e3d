"""Measures how often a language model's raw reply to `recommend` is valid and grounded.

    python -m benchmarks.accuracy_recommend openai MODEL CAPTURE... --base-url http://localhost:8080/v1

Each capture's prompt is sent once as `recommend` sends it, at temperature 0, and then sampled.
Nothing is retried. A reply is valid if it is whole and fits the schema, and grounded if every one
of its sentences passes the checks. It is in its own words if none is a passage of the prompt.
Each sentence is printed, since only reading them shows what the checks miss.
"""

from collections import Counter
from dataclasses import replace

import explorer_db
from benchmarks.accuracy import model_of, model_parser
from explorer_db.assist.messages import Prompt
from explorer_db.assist.providers.request import reply
from explorer_db.assist.recommend.build import with_reply

_OUTCOMES = ("valid", "grounded", "own words", "largest gain first")


def outcomes(
    prepared: explorer_db.Recommendations, prompt: Prompt, model: explorer_db.Model
) -> list[str]:
    """Send the prompt, print the reply, and return what holds of it."""
    try:
        written = reply(model, prompt)
    except explorer_db.ModelError as error:
        print(f"  invalid  {error}", flush=True)
        return []
    items = with_reply(prepared, written, model.name).items
    for item in items:
        verdict = "passed " if item.remedy else f"REFUSED {item.unsupported}"
        print(f"  {verdict} {item.rule}: {written['advice'].get(item.rule)}", flush=True)
    holds = (
        True,
        all(item.remedy for item in items),
        not any(text.rstrip(".") in str(prompt) for text in written["advice"].values()),
        written["first"] == prompt.schema["properties"]["first"]["enum"][0],
    )
    return [name for name, is_true in zip(_OUTCOMES, holds, strict=True) if is_true]


def main() -> None:
    """Ask about every capture."""
    parser = model_parser(__doc__)
    parser.add_argument("captures", nargs="+")
    parser.add_argument("--samples", type=int, default=10)
    parser.add_argument("--temperature", type=float, default=0.2)
    given = parser.parse_args()
    model = model_of(given)
    for capture in given.captures:
        with explorer_db.open(capture) as profile:
            prepared = profile.recommend(dry_run=True)
        if prepared.evidence is None:
            print(f"{capture}: no finding, so no model is asked")
            continue
        for temperature, count in ((0, 1), (given.temperature, given.samples)):
            prompt = replace(prepared.evidence.prompt, temperature=temperature)
            seen = Counter(name for _ in range(count) for name in outcomes(prepared, prompt, model))
            counts = ", ".join(f"{name} {seen[name]}" for name in _OUTCOMES)
            print(f"{capture}: of {count} at temperature {temperature}, {counts}", flush=True)


if __name__ == "__main__":
    main()
