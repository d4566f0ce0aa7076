"""The code of docs/clients.md, as it stands there, against a live server."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio

import soilscape
from tests.service.live import PATIENCE, Live

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[1] / "docs" / "clients.md"
EXAMPLES = dict(re.findall(r"^```(\w+)\n(.*?)^```", PAGE.read_text(), re.DOTALL | re.MULTILINE))
PAGE_URL = "http://127.0.0.1:5000"
PROGRAMS = {"sh": "sh", "python": sys.executable, "r": "Rscript"}
NEEDS = {
    "sh": "command -v curl && command -v jq",
    "python": "true",
    "r": "Rscript -e 'library(httr); library(jsonlite)'",
}


@pytest.fixture(scope="module")
def ann(tmp_path_factory):
    with Live(tmp_path_factory.mktemp("server")) as live:
        yield live.as_user("ann")


@pytest.fixture(scope="module")
def local(meuse, tmp_path_factory):
    inputs = {"points": meuse / "points.csv", "target": "zinc", "crs": "EPSG:28992", "resolution": 40}
    inputs |= {"area": meuse / "area.geojson", "method": "kriging", "transform": "log"}
    return soilscape.run("interpolate", **inputs, out=tmp_path_factory.mktemp("local"))


@pytest.fixture(params=EXAMPLES)
def example(request, ann, meuse, missing, tmp_path):
    """Runs one example, after putting one text for another in it."""
    language = request.param
    if subprocess.run(NEEDS[language], shell=True, capture_output=True).returncode:
        missing(f"this fails: {NEEDS[language]}")
    for name in ("points.csv", "area.geojson"):
        shutil.copy(meuse / name, tmp_path)
    assert PAGE_URL in EXAMPLES[language]

    def run(old="", new=""):
        (tmp_path / "example").write_text(EXAMPLES[language].replace(PAGE_URL, ann.url).replace(old, new))
        return subprocess.run(
            [PROGRAMS[language], "example"],
            cwd=tmp_path,
            env=os.environ | {"SOILSCAPE_TOKEN": ann.token, "no_proxy": "127.0.0.1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE,
        )

    return run


def test_an_example_fetches_the_map_of_a_local_run(example, local, tmp_path):
    done = example()
    assert done.returncode == 0, done.stdout
    rmse = float(done.stdout.partition("RMSE")[2])
    assert rmse == pytest.approx(local.metrics["scores"]["rmse"], rel=1e-5)
    with rasterio.open(tmp_path / "prediction.tif") as ours, rasterio.open(local["prediction"]) as theirs:
        np.testing.assert_allclose(ours.read(), theirs.read(), rtol=1e-6)


def test_an_example_stops_with_the_servers_message(example):
    done = example('"zinc"', '"zink"')
    assert done.returncode != 0
    assert "'zink'" in done.stdout
