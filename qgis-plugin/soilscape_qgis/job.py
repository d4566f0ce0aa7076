"""One job, from the first upload to the last download."""

from __future__ import annotations

import shutil
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .exports import Export
from .server import Json, Server, ServerError, UnreachableError

UPLOADED, COMPUTED = 10, 95
"""Per cent of the progress bar."""
OUTAGE_SECONDS = 120
"""Jobs outlive a restart of the server, so one is waited out."""


@dataclass
class Job:
    server: Server
    feedback: Any
    scratch: Path
    uploads: list[Json] = field(default_factory=list)
    id: str | None = None

    def run(self, process: str, inputs: Json, targets: dict[str, Path]) -> dict[str, Path]:
        """Of the outputs' `targets`, those that were written; none if the user cancels."""
        try:
            self.server.check_access(self.feedback)
            self.id = self.server.submit(process, {name: self._sent(value) for name, value in inputs.items()})
            self.feedback.pushInfo(f"Job: {self.server.url}/jobs/{self.id}")
            self._follow(self.id)
            return self._fetch(self.id, targets)
        except Exception:
            # Cancelling breaks off whichever export or request is under way.
            if not self.feedback.isCanceled():
                raise
            return {}
        finally:
            self._tidy()

    def _sent(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._sent(item) for item in value]
        if not isinstance(value, Export):
            return value
        self.feedback.setProgressText(f"Uploading {value.name}")
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            path = value.write(Path(folder), self.feedback)
            self.uploads.append(self.server.upload(path, value.file_name(path), self.feedback))
        return {"href": self.uploads[-1]["href"]}

    def _follow(self, id: str) -> None:
        step, pause = None, 0.1
        while (status := self._status(id))["status"] in ("accepted", "running"):
            self.feedback.setProgress(UPLOADED + (COMPUTED - UPLOADED) * status.get("progress", 0) / 100)
            if status.get("message") != step:
                self.feedback.setProgressText(step := status.get("message"))
            time.sleep(pause := min(1.2 * pause, 1))
        if status["status"] == "dismissed":
            raise ServerError("The job was dismissed on the server.")
        if status["status"] != "successful":
            raise ServerError(status.get("exception", {}).get("detail") or status["message"])

    def _status(self, id: str) -> Json:
        deadline = None
        while True:
            try:
                return self.server.status(id, self.feedback)
            except UnreachableError:
                if self.feedback.isCanceled() or (deadline and time.monotonic() > deadline):
                    raise
                if not deadline:
                    deadline = time.monotonic() + OUTAGE_SECONDS
                    self.feedback.pushWarning(f"The server does not answer. Trying for {OUTAGE_SECONDS} s.")
                time.sleep(1)

    def _fetch(self, id: str, targets: dict[str, Path]) -> dict[str, Path]:
        """The files appear only once all have arrived."""
        self.feedback.setProgress(COMPUTED)
        self.feedback.setProgressText("Fetching the results")
        results = self.server.results(id, self.feedback)
        written = {output: path for output, path in targets.items() if output in results}
        for output, path in written.items():
            self.server.download(id, output, self.scratch / path.name, self.feedback)
        for path in written.values():
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self.scratch / path.name, path)
        return written

    def _tidy(self) -> None:
        """Uploads count against the user's storage, and no later job knows of them."""
        try:
            if self.id and self.feedback.isCanceled():
                self.server.dismiss(self.id)
                self.feedback.pushInfo("The job was dismissed.")
            for upload in self.uploads:
                self.server.delete_upload(upload)
        except ServerError as error:
            self.feedback.pushWarning(f"The job or its uploads remain on the server. {error}")
