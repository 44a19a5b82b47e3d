"""SBUF and PSUM use, on samples worked out by hand."""

import pytest

from tests.queries.database import run
from tests.queries.test_code import TRACES

SAMPLES = TRACES | {
    "SbufUsage": (
        "trace_id pcore_idx timestamp avg_util_percent partition_32_util_percent",
        (1, 0, 20, 0.25, 1),
        (1, 0, 80, 0.5, 0.5),
        (1, 0, 250, 0, 0),
        (1, 1, 290, 0.125, None),
        (2, 0, 0, 0.5, 0.5),
        (2, 0, 10, 40, 40),
    ),
    "PsumUsage": (
        "trace_id pcore_idx timestamp avg_util_percent bank_7_util_percent",
        (1, 0, 0, 0.125, 1),
    ),
}


def test_a_sample_holds_until_the_next_and_an_unknown_scale_gives_no_figures():
    assert run("on_chip_memory", SAMPLES).fetchall() == [
        (
            "a",
            "SBUF",
            0,
            0.5,
            80,
            pytest.approx((0.25 * 60 + 0.5 * 70) / 180),
            1,
            180,
            0,
            None,
            None,
        ),
        ("a", "SBUF", 1, 0.125, 290, 0.125, None, 10, 0, None, None),
        ("a", "PSUM", 0, 0.125, 0, 0.125, 1, 200, 0, None, None),
        ("b", "SBUF", 0, None, None, None, None, 50, 1, None, None),
    ]


def test_a_window_starts_at_the_level_before_it():
    assert run("on_chip_memory", SAMPLES, execution=1, end_ts=275).fetchall() == [
        ("a", "SBUF", 0, 0.5, 200, pytest.approx(0.5 * 50 / 75), 0.5, 75, 0, None, None),
        ("a", "PSUM", 0, 0.125, 200, 0.125, 1, 75, 0, None, None),
    ]
