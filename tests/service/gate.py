"""Holds runs of the `trial` process halfway, so that a test can act at a known moment."""

import psutil

from tests.service.live import until


class Gate:
    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.inputs = folder, {"gate": str(folder)}

    def runs(self):
        return [
            int(path.stem)
            for path in sorted(self.folder.glob("*.pid"), key=lambda path: path.stat().st_mtime)
        ]

    def arrival(self, number=1):
        """The process of that run, once it is at the gate."""
        until(lambda: len(self.runs()) >= number)
        return psutil.Process(self.runs()[number - 1])

    def open(self):
        (self.folder / "open").touch()


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
