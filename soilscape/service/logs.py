"""The server's log: one JSON object a line, with no credential in it."""

import json
import logging
import re
from datetime import UTC, datetime

from soilscape.core.network.urls import redact
from soilscape.service.store.tokens import PREFIX

_SECRET = re.compile(rf"({PREFIX}|\bsig=)[\w.-]+")


class _Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "facts", {}),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps({key: _clean(value) for key, value in entry.items()})


def _clean(value: object) -> object:
    return _SECRET.sub(r"\1...", redact(value)) if isinstance(value, str) else value


def start_logging(level: str) -> None:
    """Log to standard error. A record's `facts`, given through `extra`, become keys of its line."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines())
    logging.basicConfig(
        level=max(logging.WARNING, logging.getLevelNamesMapping()[level]), handlers=[handler], force=True
    )
    logging.getLogger("soilscape").setLevel(level)
    # It warns of an unknown locale for every key of every document that it translates.
    logging.getLogger("pygeoapi.l10n").setLevel(logging.ERROR)
    logging.captureWarnings(True)
