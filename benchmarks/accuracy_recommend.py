"""Measures how often a language model's raw reply to `recommend` is valid and grounded.

    python -m benchmarks.accuracy_recommend CAPTURE... openai MODEL --base-url http://localhost:8080/v1

The prompt for each finding is sent once as `recommend` sends it, at temperature 0, and is then
sampled. Captures that give the very same prompt share its replies. Nothing is retried. A reply is
valid if it is whole and fits the schema, grounded if it passes the checks, and quoting if its step
is a passage of the remedy. Each is printed, since only reading shows what the checks miss.
"""

from collections import Counter
from dataclasses import replace

import explorer_db
from benchmarks.accuracy import model_of, model_parser
from explorer_db.assist.messages import Prompt
from explorer_db.assist.providers.request import reply
from explorer_db.assist.recommend.wording import Basis, objection


def outcomes(prompt: Prompt, basis: Basis, model: explorer_db.Model) -> list[str]:
    """Send the prompt, print the reply, and return what holds of it."""
    try:
        text = reply(model, prompt)["change"]
    except explorer_db.ModelError as error:
        print(f"  INVALID: {error}", flush=True)
        return []
    refused = objection(text, basis)
    print(f"  {f'REFUSED, {refused}' if refused else 'passed'}: {text}", flush=True)
    is_copy = text.partition(", ")[2].rstrip(".").lower() in basis.remedy.lower()
    return ["valid", *["grounded"] * (refused is None), *["quoting"] * is_copy]


def main() -> None:
    """Ask about every capture."""
    parser = model_parser(__doc__, "+")
    parser.add_argument("--samples", type=int, default=10)
    parser.add_argument("--temperature", type=float, default=0.2)
    given = parser.parse_args()
    model = model_of(given)
    seen: dict[tuple[str, int], list[str]] = {}
    for capture in given.captures:
        with explorer_db.open(capture) as profile:
            prepared = profile.recommend(dry_run=True)
        if (evidence := prepared.evidence) is None:
            print(f"{capture}: no finding, so no model is asked")
            continue
        greedy: Counter[str] = Counter()
        sampled: Counter[str] = Counter()
        for rule, prompt in evidence.prompts.items():
            basis, warm = evidence.findings[rule], replace(prompt, temperature=given.temperature)
            for number in range(given.samples + 1):
                if (key := (str(prompt), number)) not in seen:
                    seen[key] = outcomes(warm if number else prompt, basis, model)
                (sampled if number else greedy).update(["replies", *seen[key]])
        print(f"{capture}: greedy {dict(greedy)}, sampled {dict(sampled)}", flush=True)


if __name__ == "__main__":
    main()
