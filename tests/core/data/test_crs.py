import numpy as np
import pytest
from pyproj import Geod, Transformer

from soilscape import InputError
from soilscape.core.data.crs import WGS84, metric_crs, parse_crs, reproject


@pytest.mark.parametrize(
    ("longitudes", "latitude", "given"),
    [
        ((5.7, 5.8), 51, WGS84),
        ((4, 17), 48, WGS84),
        ((179.5, -179.5), -17, WGS84),
        ((10, 11), 60, "EPSG:3857"),
        ((-74, -73.5), 40.8, "EPSG:2263"),
    ],
    ids=["one zone", "three zones", "antimeridian", "web mercator", "feet"],
)
def test_distances_are_true_metres(longitudes, latitude, given):
    xy = np.column_stack(
        Transformer.from_crs(WGS84, given, always_xy=True).transform(longitudes, [latitude] * 2)
    )
    projected = reproject(xy, given, metric_crs(xy, given))
    true = Geod(ellps="WGS84").inv(longitudes[0], latitude, longitudes[1], latitude)[2]
    assert np.linalg.norm(projected[0] - projected[1]) == pytest.approx(true, rel=2e-3)


def test_a_national_grid_is_kept():
    assert metric_crs(np.array([[181072.0, 333611]]), "EPSG:28992") == "EPSG:28992"


@pytest.mark.parametrize("text", ["epsg:28992", "urn:ogc:def:crs:EPSG::28992", "Amersfoort / RD New"])
def test_spellings_of_a_crs_agree(text):
    assert parse_crs(text) == "EPSG:28992"


@pytest.mark.parametrize(
    "text", ["EPSG:1", "+proj=utm +zone=32 +nadgrids=./grid.gsb", "+init=./file:1", "EPSG:5709"]
)
def test_an_unusable_crs_is_refused(text):
    with pytest.raises(InputError):
        parse_crs(text)
