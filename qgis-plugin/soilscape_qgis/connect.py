"""Choosing the server and its token. It is an algorithm, so that it serves qgis_process as well."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingException,
    QgsProcessingParameterAuthConfig,
    QgsProcessingParameterString,
)
from qgis.PyQt.QtCore import QTimer, QUrl
from qgis.PyQt.QtNetwork import QHostAddress

from . import settings
from .server import Json, Server, ServerError

HELP = """Checks a Soilscape server, remembers it, and lists its processes in the toolbox.
If the server needs a token, add it with the green plus: choose <b>Basic authentication</b>, type any user \
name, and paste the token as the password. QGIS keeps it encrypted, and it is sent to this server only."""


class Connect(QgsProcessingAlgorithm):
    def createInstance(self) -> Connect:
        return Connect()

    def name(self) -> str:
        return "connect"

    def displayName(self) -> str:
        return "Connect to a server"

    def shortHelpString(self) -> str:
        return HELP

    def icon(self) -> Any:
        return self.provider().icon()

    def initAlgorithm(self, configuration: Any = None) -> None:
        # The saved token is no default, or it would follow a change of address unasked.
        self.addParameter(QgsProcessingParameterString("url", "Address", settings.url()))
        self.addParameter(QgsProcessingParameterAuthConfig("token", "Token", optional=True))

    def processAlgorithm(self, parameters: Json, context: Any, feedback: Any) -> Json:
        url = settings.plain_url(self.parameterAsString(parameters, "url", context))
        server = Server(url, self.parameterAsString(parameters, "token", context))
        _check_address(server, feedback)
        try:
            processes = Server(url).processes(feedback)
            server.check_access(feedback)
        except ServerError as error:
            raise QgsProcessingException(str(error)) from None
        settings.save(server)
        settings.remember_processes(url, processes)
        feedback.pushInfo(f"Connected to {url}, which offers: {', '.join(one['id'] for one in processes)}.")
        if settings.url() != url:
            feedback.pushWarning(f"While {settings.URL_VARIABLE} is set, jobs go to {settings.url()}.")
        return {}

    def postProcessAlgorithm(self, context: Any, feedback: Any) -> Json:
        # Later, because refreshing deletes the algorithm that the caller still holds.
        QTimer.singleShot(0, self.provider().refreshAlgorithms)
        return {}


def _check_address(server: Server, feedback: Any) -> None:
    url = QUrl(server.url)
    if url.scheme() not in ("http", "https") or not url.host() or url.userInfo() or url.hasQuery():
        raise QgsProcessingException(
            f"Give an address such as {settings.DEFAULT_URL}, with no password or query."
        )
    is_local = url.host() == "localhost" or QHostAddress(url.host()).isLoopback()
    if server.authcfg and url.scheme() == "http" and not is_local:
        feedback.pushWarning("Over http, others on the network can read the token. Use https if you can.")
