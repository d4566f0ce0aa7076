import numpy as np
import pytest
from numpy.testing import assert_allclose

from soilscape import InputError
from tests.plugins.toys import echo, fit, method, normals, table

SAMPLES = table(*normals(1))


@pytest.mark.parametrize(
    ("fields", "count"), [("xy", 2), ("corners", 7), ("5x5", 27), ("7x7", 51), ("10x10", 102)]
)
def test_there_are_as_many_layers_as_in_the_minas_gerais_study(fields, count):
    fitted = fit(SAMPLES, "position", method={"name": "linear", "penalty": 1}, fields=fields)
    assert len(fitted.model.details()["coefficients"]) == count


def test_the_fields_are_anchored_to_the_samples_wherever_the_map_lies():
    fitted = fit(SAMPLES, "position", method=echo("position:distance5"), fields="corners")
    centre = (SAMPLES.xy.min(axis=0) + SAMPLES.xy.max(axis=0)) / 2
    elsewhere = SAMPLES.places.replace(xy=SAMPLES.xy / 3 + 5000)
    assert_allclose(fitted.predict(elsewhere).mean, np.linalg.norm(elsewhere.xy - centre, axis=1))


def test_the_inner_of_two_wrappers_decides():
    inner = {"name": "position", "method": "linear", "fields": "xy"}
    fitted = fit(table(*normals(2)), "position", method=inner, fields="5x5")
    assert list(fitted.model.details()["coefficients"]) == ["c0", "position:x", "position:y"]


@pytest.mark.parametrize(
    ("fields", "message"), [("1x1", "between 2 and 30"), ("31x5", "30"), ("z", "pattern")]
)
def test_odd_lattices_are_refused(fields, message):
    with pytest.raises(InputError, match=message):
        method("position", fields=fields)
