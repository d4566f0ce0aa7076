"""Intervals and means hold on values that the workflow never saw."""

import pytest

from benchmarks import intervals

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("method", intervals.METHODS)
def test_on_simulated_skewed_fields(run, method):
    found = intervals.simulated(run, method)
    assert 0.88 <= found <= 0.92


@pytest.mark.parametrize("method", intervals.METHODS)
def test_on_tied_values(run, shared, method):
    result = intervals.ebergoetzen(run, method, shared)
    scores = result.metrics["scores"]
    assert 0.87 <= scores["coverage90"] <= 0.955
    if method == "qrf":
        assert scores["interval_score90"] <= 1.05 * intervals.uncalibrated_forest(result, shared)


@pytest.mark.parametrize("method", intervals.METHODS)
def test_with_clustered_samples(run, shared, method):
    found = intervals.jura(run, method, shared)
    assert 0.85 <= found <= 0.95


def test_the_mean_after_a_log_transform_is_unbiased(run):
    ours, plain = intervals.mean_after_log(run)
    assert ours == pytest.approx(1, abs=0.03)
    assert plain < 0.85
