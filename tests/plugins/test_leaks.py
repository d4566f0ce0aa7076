"""Whatever a wrapping method learns, it learns inside the fold."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from soilscape.core.ensembles import candidates

TREES = {"name": "rf", "trees": 5}
WRAPPERS = {
    "stack": {"methods": [TREES, "linear"]},
    "vote": {"methods": [TREES, "linear"]},
    "zoned": {"method": TREES, "min_samples": 10},
    "tune": {"method": TREES, "budget": 3},
    "select": {"method": TREES},
    "position": {"method": TREES, "fields": "corners"},
    "transform": {"method": TREES},
    "regression-kriging": {"method": TREES},
    "auto": {},
}
CASES = [
    *((name, "clay", {}) for name in WRAPPERS),
    ("stack", "clay", {"meta": "linear"}),
    *((name, "kind", {}) for name in ("stack", "tune", "select", "auto")),
]


@pytest.fixture(autouse=True)
def small_forests(monkeypatch):
    monkeypatch.setattr(candidates, "TREES", 25)


@pytest.mark.parametrize(("name", "target", "more"), CASES)
def test_a_folds_values_have_no_part_in_its_predictions(run, landscape, name, target, more):
    points = landscape.points.assign(fold=np.arange(90) % 4)
    changed, inside = points.copy(), points.fold == 1
    changed.loc[inside, "clay"] *= 3
    changed.loc[inside, "kind"] = "Heavy"
    method = {"name": name, **WRAPPERS[name], **more}
    before, after = (
        pd.read_csv(
            run("predict", **landscape.inputs(points=table, target=target, method=method, at=points[:1]))[
                "residuals"
            ]
        ).filter(regex="^predicted$|^p_")
        for table in (points, changed)
    )
    assert_array_equal(before[inside], after[inside])
    assert not before[~inside].equals(after[~inside])


def noise(seed, sites, covariates):
    names = [f"c{number}" for number in range(covariates)]
    values = np.random.default_rng(seed).normal(0, 100, (sites, covariates + 3))
    return pd.DataFrame(values, columns=["x", "y", "noise", *names]), names


def efficiency(run, points, columns, method):
    inputs = {"points": points, "target": "noise", "columns": columns, "crs": "local", "validation": "kfold"}
    return run("predict", method=method, **inputs).metrics["scores"]["mec"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["stack", "tune", "select", "regression-kriging", "auto"])
def test_copies_of_samples_do_not_raise_the_score(run, name):
    """Had a copy been among the training samples, the score would rise to about 1."""
    points, columns = noise(0, 60, 3)
    method = {"name": name, **WRAPPERS[name]}
    single, copied = (efficiency(run, pd.concat([points] * count), columns, method) for count in (1, 4))
    assert copied < single + 0.1


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["linear", {"name": "rf", "trees": 20}], ids=["linear", "rf"])
def test_selection_finds_no_skill_in_noise(run, learner):
    method = {"name": "select", "method": learner, "step": 0.5}
    scores = [efficiency(run, *noise(seed, 100, 200), method) for seed in range(3)]
    assert np.mean(scores) < 0.03
