"""The data folder. Every name in it is the service's own; none comes from a request."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from soilscape.service.problems import Problem

ABANDONED_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Folder:
    root: Path
    reserve: int
    """Bytes of the disk that stay free, so that the database can still record what happened."""

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in ("files", "jobs", "staging"):
            (self.root / name).mkdir(exist_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with (self.root / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def upload(self, id: str) -> Path:
        return self.root / "files" / id

    def job(self, id: str) -> Path:
        return self.root / "jobs" / id

    def request(self, job: str) -> Path:
        return self.job(job) / "request.json"

    def results(self, job: str) -> Path:
        return self.job(job) / "results"

    def work(self, job: str, lease: str) -> Path:
        return self.job(job) / f"work-{lease}"

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.root).free

    def is_full(self, needed: int = 0) -> bool:
        return self.free_bytes() < self.reserve + needed

    @contextmanager
    def staging(self, needed: int) -> Iterator[Path]:
        """A folder for files that are not whole or not accepted yet."""
        if self.is_full(needed):
            raise Problem.disk_full()
        with tempfile.TemporaryDirectory(dir=self.root / "staging") as folder:
            yield Path(folder)

    def sweep(self) -> None:
        """Remove what a killed server left in staging."""
        for path in (self.root / "staging").iterdir():
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                    remove(path)


def flush(*paths: Path) -> None:
    """Put files and folders on the disk before the database says that they exist."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def size_of(folder: Path) -> int:
    """Of all that lies in a folder, which may be changing."""
    size = 0
    for parent, _, names in folder.walk():
        for name in names:
            with suppress(OSError):
                size += (parent / name).lstat().st_size
    return size


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
