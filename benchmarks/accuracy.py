"""Measures how often a language model's SQL gives the right figure. It prints each outcome.

    python -m benchmarks.accuracy CAPTURE openai MODEL --base-url http://localhost:8080/v1

CAPTURE holds one device trace with its NEFF. The questions and their reference SQL are
model-labelled. An answer is right if it is one row with the reference's value in some column.
"""

import argparse
import math
from collections import Counter

import explorer_db

CASES = {
    "How many instructions are there?": "SELECT count(*) FROM Instruction",
    "How many MATMUL instructions ran?": "SELECT count(*) FROM Instruction WHERE opcode = 'MATMUL'",
    "How many different opcodes are used?": "SELECT count(DISTINCT opcode) FROM Instruction",
    "What is the duration of the longest instruction, in ns?": (
        "SELECT max(duration_ns) FROM Instruction"
    ),
    "How many instructions ran on the Vector engine?": (
        "SELECT count(*) FROM Instruction WHERE engine = 'Vector'"
    ),
    "How many DMA packets are there?": "SELECT count(*) FROM DmaPacket",
    "Which one engine is active for the longest time?": (
        "SELECT arg_max(engine, active_ns) FROM saved.engines"
    ),
    "For how many ns is the Tensor engine active?": (
        "SELECT active_ns FROM saved.engines WHERE engine = 'Tensor'"
    ),
    "Which one tensor moves the most bytes?": (
        "SELECT arg_max(tensor, moved_bytes) FROM saved.tensors"
    ),
    "How many bytes were read from HBM?": "SELECT hbm_read_bytes FROM saved.traffic",
    "What is the arithmetic intensity?": "SELECT intensity FROM saved.roofline",
    "How long is the longest idle gap, in ns?": "SELECT max(gap_ns) FROM saved.idle_gaps",
}


def outcome(profile: explorer_db.Profile, model: explorer_db.Model, question: str) -> str:
    """Return right, wrong or no answer, then the SQL or the error."""
    [[expected]] = profile.page_sql(CASES[question]).rows
    try:
        answer = profile.ask(question, model)
    except explorer_db.ExplorerError as error:
        return f"no answer\t{error!s:.300}"
    if (rows := answer.rows) is None:
        return "no answer\tdeclined"
    is_right = len(rows) == 1 and any(_equal(value, expected) for value in rows.iloc[0].dropna())
    return f"{'right' if is_right else 'wrong'}\t{answer.sql}"


def _equal(value: object, expected: object) -> bool:
    if isinstance(expected, float) and isinstance(value, float):
        return math.isclose(value, expected, rel_tol=1e-6)
    return value == expected


def model_parser(description: str, captures: int | str) -> argparse.ArgumentParser:
    """Return a parser of so many captures, and then the arguments that name a model."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("captures", nargs=captures)
    for name in ("provider", "model", "--base-url", "--region"):
        parser.add_argument(name)
    parser.add_argument("--max-tokens", type=int, default=explorer_db.Model.max_tokens)
    return parser


def model_of(given: argparse.Namespace) -> explorer_db.Model:
    """Return the model that those arguments name."""
    return explorer_db.Model(
        given.provider,
        given.model,
        base_url=given.base_url,
        region=given.region,
        timeout=600,
        max_tokens=given.max_tokens,
    )


def main() -> None:
    """Ask every question."""
    given = model_parser(__doc__, 1).parse_args()
    model = model_of(given)
    counts: Counter[str] = Counter()
    with explorer_db.open(given.captures[0]) as profile:
        for question in CASES:
            verdict, _, detail = outcome(profile, model, question).partition("\t")
            counts[verdict] += 1
            print(f"{verdict:<10}{question}\n{'':<10}{' '.join(detail.split())}", flush=True)
    print(", ".join(f"{verdict}: {count}" for verdict, count in sorted(counts.items())))


if __name__ == "__main__":
    main()
