"""A QGIS Processing provider for the processes of a Soilscape server."""

from typing import Any

from .plugin import Plugin


def classFactory(iface: Any) -> Plugin:
    return Plugin(iface)
