"""What the QGIS profile remembers: the server, which stored credentials are its own, and its processes."""

from __future__ import annotations

import json
import os
from pathlib import Path

from qgis.core import QgsApplication, QgsSettings
from qgis.PyQt.QtCore import QIODevice, QSaveFile

from .server import Json, Server

DEFAULT_URL = "http://127.0.0.1:5000"
URL_VARIABLE = "SOILSCAPE_URL"


def url() -> str:
    return plain_url(os.environ.get(URL_VARIABLE) or _saved_url())


def plain_url(given: str) -> str:
    return given.strip().rstrip("/")


def server() -> Server:
    """Credentials belong to the address that they were saved with, not to another from the environment."""
    return Server(url(), QgsSettings().value("soilscape/authcfg", "") if url() == _saved_url() else "")


def save(server: Server) -> None:
    settings = QgsSettings()
    settings.setValue("soilscape/url", server.url)
    settings.setValue("soilscape/authcfg", server.authcfg)
    settings.sync()


def known_processes(url: str) -> list[Json]:
    """Kept on disk, so that the toolbox and saved models are whole while the server is down."""
    return json.loads(_catalogue().read_bytes()).get(url, []) if _catalogue().exists() else []


def remember_processes(url: str, processes: list[Json]) -> None:
    # Replaced in one step, since several runs of qgis_process may share a profile.
    file = QSaveFile(str(_catalogue()))
    file.open(QIODevice.OpenModeFlag.WriteOnly)
    file.write(json.dumps({url: processes}).encode())
    file.commit()


def _saved_url() -> str:
    return QgsSettings().value("soilscape/url", DEFAULT_URL)


def _catalogue() -> Path:
    return Path(QgsApplication.qgisSettingsDirPath()) / "soilscape-processes.json"
