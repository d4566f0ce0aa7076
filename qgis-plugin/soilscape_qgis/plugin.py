"""What QGIS calls when it starts and stops."""

from typing import Any

from qgis.core import QgsApplication
from qgis.PyQt.QtWidgets import QAction

from .provider import Provider

MENU = "&Soilscape"


class Plugin:
    def __init__(self, iface: Any) -> None:
        self.iface = iface
        self.provider = Provider()
        self.action: Any = None

    def initProcessing(self) -> None:
        """For qgis_process, which looks for its algorithm at once."""
        self.provider.update_now()
        QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        """For the desktop, which never waits for the server."""
        QgsApplication.processingRegistry().addProvider(self.provider)
        self.provider.update_later()
        self.action = QAction(self.provider.icon(), "Connect to a Server…", self.iface.mainWindow())
        self.action.triggered.connect(self._connect)
        self.iface.addPluginToMenu(MENU, self.action)

    def unload(self) -> None:
        if self.action:
            self.iface.removePluginMenu(MENU, self.action)
        self.provider.stop_updating()
        QgsApplication.processingRegistry().removeProvider(self.provider.id())

    def _connect(self) -> None:
        import processing

        processing.execAlgorithmDialog("soilscape:connect")
