"""What a job says about its time, on a clock of the test's own."""

import itertools

import pytest

from depthlens.job.forecast import Forecast


def forecast(total, first_step, later_steps, has_quicker_bf16=True):
    """Steps have 100 targets."""
    said, clock = [], itertools.chain([0], itertools.count(first_step, later_steps)).__next__
    job = Forecast(total, has_quicker_bf16, said.append, clock)
    for targets in [0, *[100] * min(20, total // 100)]:
        job.advance(targets)
    return said


@pytest.mark.parametrize(
    ("total", "first_step", "later_steps", "expected"),
    [
        (150, 50, 1, "under 30 s more."),
        (2000, 1, 1, "under 30 s more."),
        (2000, 60, 1, "about 15 s more."),  # Warming up is not counted.
        (120_400, 1, 1, "about 20 minutes more."),
        (1_080_400, 1, 1, "about 3.0 hours more. A new run with --precision bf16"),
    ],
)
def test_a_job_says_its_time_once(total, first_step, later_steps, expected):
    [said] = forecast(total, first_step, later_steps)
    assert expected in said and ("bf16" in said) == ("bf16" in expected)


def test_steps_that_end_in_pairs_do_not_shorten_it():
    said, clock = [], iter([0, *(10 * (step // 2 + 1) for step in range(20))]).__next__
    job = Forecast(12_500, False, said.append, clock)
    for _ in range(20):
        job.advance(100)
    assert said == ["This should take about 10 minutes more."]  # 120 steps, at two in 10 s.


def test_bf16_is_not_suggested_where_it_is_in_use_or_no_quicker():
    assert forecast(1_080_400, 1, 1, False) == ["This should take about 3.0 hours more."]


def test_a_job_that_is_over_gets_no_forecast():
    assert forecast(100, 50, 1) == []


def test_a_real_job_names_its_device_and_time(project):
    output = project.infer(device="cpu").output
    assert (
        output.index(", on cpu") < output.index("This should take") < output.index("\nComputed and")
    )
