import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from soilscape import Covariate, Samples
from soilscape.core.validation import applicability
from soilscape.core.validation.applicability import Applicability
from soilscape.testing import made_samples


@pytest.mark.parametrize("case", ["numeric", "numeric_weighted_folds", "mixed_folds"])
def test_matches_cast(shared, case):
    expected = json.loads((shared / "reference/aoa/results.json").read_text())["cases"][case]
    weights = expected["weights"]
    covariates = [
        Covariate(name=n, levels=("1", "2", "3") if n in ("soil", "ffreq") else None) for n in weights
    ]

    def samples(table):
        values = table[list(weights)].to_numpy(float) - [c.levels is not None for c in covariates]
        return Samples.of(
            table[["x", "y"]].to_numpy(float), np.zeros(len(table)), values, covariates=covariates
        )

    table = pd.read_csv(shared / "reference/forest/meuse_table.csv")
    folds = table.fold.to_numpy() if expected["uses_folds"] else None
    found = Applicability.of(samples(table), np.array(list(weights.values()), float), folds)
    grid = samples(pd.read_csv(shared / "data/meuse/grid.csv")).places
    training_index, grid_index = (
        pd.read_csv(shared / f"reference/aoa/{n}_di.csv")[f"{case}_di"] for n in ("training", "grid")
    )
    assert_allclose(found.training_index, training_index, rtol=0, atol=1e-10)
    assert_allclose(found.index(grid), grid_index, rtol=0, atol=1e-10)
    assert found.threshold == pytest.approx(expected["threshold"], abs=1e-10)
    assert found.share_outside(grid) == pytest.approx(1 - expected["share_inside"], abs=1e-10)


def test_the_search_for_many_samples_gives_the_same_distances(monkeypatch):
    samples, places = made_samples(), made_samples(seed=1).places
    exact = Applicability.of(samples, folds=samples.folds)
    distances = exact.index(places) * exact.mean_distance
    monkeypatch.setattr(applicability, "EXACT_SAMPLES", 119)
    quick = Applicability.of(samples, folds=samples.folds)
    assert_allclose(quick.index(places) * quick.mean_distance, distances)
    assert quick.threshold == pytest.approx(exact.threshold, rel=0.05)
