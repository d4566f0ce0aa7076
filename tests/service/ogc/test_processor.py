"""The adapter in a stock pygeoapi, with the configuration that the docs give."""

import base64
import json
import re
from pathlib import Path

import pytest
import rasterio
import yaml
from flask import Flask, request
from pygeoapi.api import API, APIRequest, processes
from pygeoapi.openapi import get_oas

from tests.service.live import until

DOCS = Path(__file__).parents[3] / "docs" / "pygeoapi.md"
STOCK = """
server: {url: "http://localhost", languages: [en-US], manager: {name: TinyDB}}
logging: {level: ERROR}
metadata:
  identification: {title: a, description: a, keywords: [a], terms_of_service: a, url: "http://localhost"}
  license: {name: a, url: "http://localhost"}
  provider: {name: a}
  contact: {name: a}
"""


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    """Calls one of pygeoapi's own handlers, as its Flask application does."""
    folder = tmp_path_factory.mktemp("stock")
    config = yaml.safe_load(STOCK) | yaml.safe_load(
        re.search(r"```yaml\n(.*?)```", DOCS.read_text(), re.S)[1]
    )
    config["server"]["manager"] |= {"connection": str(folder / "jobs.db"), "output_dir": str(folder)}
    api = API(config, get_oas(config))

    def call(handler, *arguments, **options):
        with Flask(__name__).test_request_context(**options):
            _, status, content = handler(api, APIRequest.from_flask(request, api.locales), *arguments)
        return status, json.loads(content)

    return call


@pytest.fixture
def inputs(meuse, monkeypatch):
    monkeypatch.setattr("soilscape.core.reports.page._image", lambda chart: "")
    points = {"value": (meuse / "points.csv").read_text(), "mediaType": "text/csv"}
    return {"points": points, "target": "zinc", "crs": "EPSG:28992", "method": "idw", "resolution": 200}


def test_it_describes_and_runs_under_the_servers_own_manager(call, inputs):
    assert "points" in call(processes.describe_processes, "interpolate")[1]["inputs"]
    body = {"inputs": inputs, "outputs": {"prediction": {}, "metrics": {}}}
    status, job = call(
        processes.execute_process, "interpolate", json=body, headers={"Prefer": "respond-async"}
    )
    assert status == 201
    until(lambda: call(processes.get_jobs, job["jobID"])[1]["status"] in ("successful", "failed"))
    _, results = call(processes.get_job_result, job["jobID"])
    assert set(results) == {"prediction", "metrics"}
    assert results["metrics"]["value"]["n"] == 155
    with rasterio.MemoryFile(base64.b64decode(results["prediction"]["value"])) as file, file.open() as raster:
        assert 113 <= raster.read(masked=True).min() < raster.read(masked=True).max() <= 1839


def test_it_reads_no_path_and_keeps_to_the_network_policy(call, inputs, meuse, site):
    path = str(meuse / "points.csv")
    for points, words in (
        (path, "paths are not read"),
        ({"href": path}, "http"),
        ({"href": site.url}, "not among"),
    ):
        status, error = call(
            processes.execute_process, "interpolate", json={"inputs": inputs | {"points": points}}
        )
        assert status == 400
        assert words in error["description"]
    assert not site.asked
