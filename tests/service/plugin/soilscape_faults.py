"""A plugin whose process goes wrong on request."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import Literal

import soilscape
from soilscape.core.contracts.parameters import TableFile

FIRST = soilscape.Output("first.txt", "Written before the gate.")
SECOND = soilscape.Output("second.txt", "Written after it.")
PAGE = soilscape.Output("report.html", "A page.")
COPY = soilscape.Output("copy.csv", "The file that was given.")


class Trial(soilscape.Process):
    """Writes two files, and between them waits at a gate or goes wrong."""

    name = "trial"
    title = "Trial"
    writes = (FIRST, SECOND, PAGE, COPY)

    gate: str | None = None
    """A folder. Each run writes its process id there, and waits until it holds `open`."""
    fault: Literal["none", "refuse", "raise", "crash", "exit", "hang", "memory", "disk", "helper"] = "none"
    """What goes wrong."""
    file: TableFile | None = None
    """Any file."""

    def run(self, job):
        job.path(FIRST).write_text("first" * 1000)
        job.progress(0.4, "At the gate")
        pid = subprocess.Popen(["sleep", "600"]).pid if self.fault == "helper" else os.getpid()
        if self.gate:
            (Path(self.gate) / f"{pid}.pid").touch()
            while not (Path(self.gate) / "open").exists():
                time.sleep(0.05)
        self._go_wrong(job)
        job.path(SECOND).write_text("second" * 1000)
        job.path(PAGE).write_text("<script>alert(1)</script>")
        if self.file:
            job.path(COPY).write_bytes(self.file.path.read_bytes())

    def _go_wrong(self, job):
        held = []
        match self.fault:
            case "refuse":
                raise soilscape.InputError("No column is called <script>.", "file")
            case "raise":
                raise RuntimeError(f"Broken in {job.folder} at https://ann:hidden@a.test/b?key=hidden")
            case "crash":
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                os.abort()
            case "exit":
                sys.exit(0)
            case "hang":
                time.sleep(600)
            case "memory":
                for _ in range(100):
                    held.append(b"x" * 20_000_000)
                    time.sleep(0.02)
            case "disk":
                job.path(SECOND).write_bytes(bytes(100_000_000))


@soilscape.hookimpl
def soilscape_processes():
    return [Trial]
