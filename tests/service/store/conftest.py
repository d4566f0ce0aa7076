import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from tests.service.live import until


@pytest.fixture(scope="session")
def postgres(missing):
    """The port of a PostgreSQL server of our own."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        missing("PostgreSQL is not installed")
    programs = Path(found).resolve().parent
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        quiet = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        subprocess.run(
            [programs / "initdb", "-D", "db", "-U", "tests", "-A", "trust", "-E", "UTF8", "-N"],
            check=True,
            **quiet,
        )
        listen = ["-h", "127.0.0.1", "-p", port]
        with subprocess.Popen(
            [programs / "postgres", "-D", "db", "-F", "-k", "", *listen], **quiet
        ) as server:
            try:
                until(lambda: subprocess.run([programs / "pg_isready", *listen], **quiet).returncode == 0)
                yield port
            finally:
                server.send_signal(signal.SIGINT)


@pytest.fixture
def postgres_url(postgres):
    """Of an empty database."""
    import psycopg

    server, name = f"tests@127.0.0.1:{postgres}", f"d{uuid.uuid4().hex}"
    with psycopg.connect(f"postgresql://{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"postgresql+psycopg://{server}/{name}"


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def database(request):
    return request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
