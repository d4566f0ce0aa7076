import numpy as np
from numpy.testing import assert_allclose

from tests.plugins.toys import QUANTILE_FOREST, echo, fit, normals, table

RELIEF, NOISE = normals(2, 300)
PLACED = table(NOISE, RELIEF)
WAVE = np.sin(PLACED.xy[:, 0] / 150) + np.cos(PLACED.xy[:, 1] / 150)
SAMPLES = PLACED.replace(target=3 * RELIEF + WAVE + NOISE / 10)
TRAINING, UNSEEN = SAMPLES.take(slice(200)), SAMPLES.take(slice(200, None))
GIVEN = {
    "name": "kriging",
    "variogram": {"nugget": 0.01, "structures": [{"model": "spherical", "partial_sill": 1, "range": 500}]},
}


def rmse(fitted):
    return np.sqrt(np.mean((fitted.predict(UNSEEN.places).mean - UNSEEN.target) ** 2))


def test_it_is_the_trend_plus_kriging_of_the_residuals():
    residuals = TRAINING.replace(target=TRAINING.target - 3 * RELIEF[:200])
    kriged = fit(residuals, **GIVEN).predict(UNSEEN.places)
    both = fit(TRAINING, "regression-kriging", method=echo("c0", factor=3), kriging=GIVEN).predict(
        UNSEEN.places
    )
    assert_allclose(both.mean, 3 * RELIEF[200:] + kriged.mean)
    assert_allclose(both.sd, kriged.sd)


def test_it_recovers_the_field_that_a_forest_misses():
    both = fit(TRAINING, "regression-kriging", method=QUANTILE_FOREST)
    assert rmse(both) < 0.8 * rmse(fit(TRAINING, **QUANTILE_FOREST))
    assert both.predict(UNSEEN.places).quantiles is not None


def test_a_trend_that_memorises_still_leaves_residuals():
    fitted = fit(TRAINING, "regression-kriging", method={"name": "nearest", "by": "values"})
    assert fitted.model.details()["residual_sd"] > WAVE.std()


def test_beyond_the_radius_the_trend_stands_alone():
    fitted = fit(TRAINING, "regression-kriging", method="echo", kriging=GIVEN | {"radius": 300})
    far = fitted.predict(UNSEEN.places.replace(xy=UNSEEN.xy + 9000))
    assert_allclose(far.mean, RELIEF[200:])
    assert_allclose(far.sd, fitted.model.details()["residual_sd"])
