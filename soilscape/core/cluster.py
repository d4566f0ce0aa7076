"""Folds and tiles on a Dask cluster."""

import ipaddress
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit
from uuid import uuid4

from pydantic import Field, model_validator

from soilscape.core.contracts.parameters import Parameters
from soilscape.core.engine import Engine
from soilscape.core.errors import ClusterError, InputError


class Cluster(Parameters):
    """Where a Dask scheduler is. Its workers must have the same Soilscape, plugins and data folder."""

    scheduler: str = Field(pattern=r"^(tcp|tls)://[^/]+:\d+$")
    ca_file: Path | None = None
    certificate: Path | None = None
    key: Path | None = None
    wait_seconds: float = Field(60, gt=0)
    """How long a job waits for the scheduler, or for any worker, before it fails."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if find_spec("distributed") is None:
            raise InputError("A cluster needs the extra `dask`. Install it with: pip install '.[dask]'")
        # A scheduler runs the code of whoever reaches it.
        if not self._is_encrypted and not _is_loopback(urlsplit(self.scheduler).hostname or ""):
            raise InputError("Off loopback, mutual TLS is required: use a tls:// address.", "scheduler")
        for name in ("ca_file", "certificate", "key"):
            if (getattr(self, name) is not None) != self._is_encrypted:
                raise InputError("A tls:// address, ca_file, certificate and key go together.", name)
        return self

    @property
    def _is_encrypted(self) -> bool:
        return self.scheduler.startswith("tls://")

    def under(self, folder: Path) -> Self:
        """With relative paths taken from `folder`."""
        return self.model_copy(update={name: folder / path for name, path in self if isinstance(path, Path)})

    @contextmanager
    def engine(self, threads: int) -> Iterator[Engine]:
        """When the connection ends, even by a kill, the scheduler drops this job's tasks."""
        from distributed import Client, Security

        files = {"tls_ca_file": self.ca_file, "tls_client_cert": self.certificate, "tls_client_key": self.key}
        security = Security(self._is_encrypted, **{name: str(path) for name, path in files.items() if path})
        try:
            client = Client(
                self.scheduler, timeout=self.wait_seconds, security=security, set_as_default=False
            )
        except OSError as error:
            raise ClusterError("The Dask scheduler cannot be reached, or refused the certificate.") from error
        with client:
            yield _Dask(client, threads, self.wait_seconds)


@dataclass(frozen=True)
class _Dask:
    client: Any
    threads: int
    patience: float

    @property
    def slots(self) -> int:
        return len(self._wait_for_workers())

    def map[T, R](self, task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        # Sent once, and as a task instead of scattered data, so that it outlives the worker that holds it.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = self.client.submit(pickle.loads, pickle.dumps(task), key=f"job-{uuid4().hex}")
        threads = self._wait_for_workers()
        pending: deque[Any] = deque()
        # Left to itself, Dask would queue the first parts on the one worker that holds the task.
        for item, worker in zip(items, cycle(threads)):
            preferred = {"workers": [worker], "allow_other_workers": True}
            pending.append(
                self.client.submit(_call, shared, pickle.dumps(item), key=f"part-{uuid4().hex}", **preferred)
            )
            if len(pending) > 2 * len(threads):
                yield self._result(pending.popleft())
        while pending:
            yield self._result(pending.popleft())

    def _wait_for_workers(self) -> list[str]:
        """The worker of each of the cluster's threads, taking turns."""
        try:
            self.client.wait_for_workers(1, timeout=self.patience)
            counts = self.client.nthreads()
        except TimeoutError:
            counts = {}
        except OSError as error:
            raise ClusterError("The connection to the Dask scheduler was lost.") from error
        if not counts:
            raise ClusterError("The Dask cluster has no worker.")
        return [worker for turn in range(max(counts.values())) for worker in counts if counts[worker] > turn]

    def _result(self, future: Any) -> Any:
        from distributed import CancelledError, KilledWorker

        while True:
            try:
                return future.result(timeout=self.patience)
            except TimeoutError:
                if future.done() and future.status == "error":
                    raise
                self._wait_for_workers()
            except KilledWorker:
                raise ClusterError("A part of the job ended every Dask worker that ran it.") from None
            except CancelledError as error:
                raise ClusterError("The connection to the Dask scheduler was lost.") from error


def _call(task: Callable[[Any], Any], item: bytes) -> Any:
    return task(pickle.loads(item))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
