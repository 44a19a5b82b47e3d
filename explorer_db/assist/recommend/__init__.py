"""The few optimisations most worth making: the report's own, or a model's from its findings."""

BUDGET = 12_000
"""The most characters in a prompt, unless the user says otherwise."""

MAX_RECOMMENDATIONS = 3
"""The most recommendations that are given."""
