"""Other programs that a test runs on loopback."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(program, *arguments, log, **environment):
    """One of this environment's programs, until the block ends."""
    command = [Path(sys.executable).with_name(program), *map(str, arguments)]
    with (
        log.open("a") as stream,
        subprocess.Popen(command, stdout=stream, stderr=stream, env=os.environ | environment) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()
