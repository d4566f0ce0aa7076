"""The containers' commands and configuration, as plain processes on loopback."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from tests.programs import free_port, running
from tests.service.live import Live, until

DOCKER = Path(__file__).parents[3] / "docker"
DOCKERFILE = (DOCKER / "Dockerfile").read_text()


def services(name):
    return yaml.safe_load((DOCKER / name).read_text())["services"]


@pytest.mark.parametrize("name", ["compose.yml", "compose.cluster.yml"])
def test_only_the_service_is_published(name):
    published = {service: about["ports"] for service, about in services(name).items() if "ports" in about}
    assert published == {"soilscape": ["127.0.0.1:5000:5000"]}


def test_no_two_services_build_an_image_of_one_name():
    names = [about["image"] for about in services("compose.cluster.yml").values() if "image" in about]
    assert len(names) == len(set(names))


@pytest.mark.slow
@pytest.mark.parametrize("setup", ["single", "cluster"])
def test_the_containers_commands_serve_a_map(setup, request, tmp_path, meuse):
    port, scheduler = free_port(), free_port()
    local = {
        " /certificates.sh": f" {DOCKER}/certificates.sh",
        " /certificates": f" {tmp_path}/certificates",
        " 10001": "",
        " /data": f" {tmp_path}/data",
        "0.0.0.0": "127.0.0.1",
        "//scheduler:": "//127.0.0.1:",
        "dask worker ": "dask worker --host 127.0.0.1 ",
        "8786": str(scheduler),
        "5000": str(port),
    }
    if setup == "cluster":
        local["postgresql+psycopg://soilscape@database:5432/soilscape"] = request.getfixturevalue(
            "postgres_url"
        )

    def here(text):
        return re.sub("|".join(map(re.escape, local)), lambda found: local[found[0]], text)

    client = Live(tmp_path)
    client.config.write_text(here((DOCKER / f"{setup}.config.yml").read_text()))
    client.url = f"http://127.0.0.1:{port}"
    serve, health = (json.loads(here(command)) for command in re.findall(r"CMD (\[.*\])", DOCKERFILE)[::-1])
    with ExitStack() as stack:
        if setup == "cluster":
            parts = services("compose.cluster.yml")
            subprocess.run(shlex.split(here(parts["certificates"]["command"])), check=True)
            for part in (parts["scheduler"], parts["dask-worker"]):
                command = shlex.split(here(part["command"]))
                stack.enter_context(running(*command, log=tmp_path / "log", **part["environment"]))
        client = client.as_user("ann")
        stack.enter_context(running(*serve, log=tmp_path / "log", SOILSCAPE_CONFIG=str(client.config)))
        until(lambda: subprocess.run([sys.executable, *health[1:]], capture_output=True).returncode == 0, 120)
        points = client.upload(meuse / "points.csv")
        results = client.run("interpolate", points=points, target="zinc", crs="EPSG:28992", method="idw")
        assert client.get(results["metrics"]["href"]).json()["scores"]["mec"] > 0.3
