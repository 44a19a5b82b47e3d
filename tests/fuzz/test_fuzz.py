"""A short seeded run of every target. `python -m tests.fuzz` does long ones."""

import pytest

from tests.fuzz.harness import Campaign, targets
from tests.fuzz.oracle import ALLOWED
from tests.fuzz.parsers import PARSERS

RUNS = [
    pytest.param(target, whole, count, id=target.name + "-whole" * whole)
    for target in targets().values()
    for whole, count in ((False, target.quick), (True, target.quick_whole))
    if count
]


@pytest.mark.parametrize(("target", "whole", "count"), RUNS)
def test_a_mutant_is_loaded_or_refused_clearly(target, whole, count, tmp_path):
    campaign = Campaign(target, 0, tmp_path, whole=whole)
    for sample in range(0 if whole else len(campaign.samples)):
        unchanged = campaign.unchanged(sample)
        assert unchanged.kind in ("loaded", "losses"), f"sample {sample}: {unchanged.detail}"
    for number in range(count):
        outcome = campaign.outcome(number)
        assert outcome.kind in ALLOWED, f"mutant {number}: {outcome.cause}\n{outcome.detail}"


@pytest.mark.parametrize("name", PARSERS)
def test_the_seeds_of_the_guided_fuzzer_are_sound(name):
    parser = PARSERS[name]
    assert {parser.check(seed) for seed in parser.seeds()} == {"loaded"}
    assert max(map(len, parser.seeds())) <= parser.max_bytes
