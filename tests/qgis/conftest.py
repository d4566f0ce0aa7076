import os
import shutil
from pathlib import Path

import pytest

from tests.qgis.installed import Installed
from tests.service.live import Live

UNKNOWN_PLUGIN = Path(__file__).parents[1] / "service" / "workbench" / "plugin"


@pytest.fixture(scope="session")
def prefix(missing):
    given = os.environ.get("SOILSCAPE_QGIS")
    program = shutil.which("qgis_process", path=given and str(Path(given) / "bin"))
    if not program:
        missing("qgis_process is not on PATH, nor in a conda prefix named by SOILSCAPE_QGIS")
    return Path(program).resolve().parents[1]


@pytest.fixture(scope="session")
def qgis_server(prefix, tmp_path_factory):
    with Live(tmp_path_factory.mktemp("server"), plugins=UNKNOWN_PLUGIN) as live:
        yield live


@pytest.fixture
def offline(prefix, tmp_path_factory):
    """A QGIS that has no address yet. Give it one before it starts, or it asks the default."""
    return Installed(prefix, tmp_path_factory.mktemp("qgis"))


@pytest.fixture
def qgis(offline, qgis_server):
    offline.url = qgis_server.url
    return offline
