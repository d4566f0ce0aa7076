"""Generated requests, valid and not, for every operation of the API definition."""

import subprocess
import sys

import pytest

from tests.service.live import Live


@pytest.mark.slow
def test_no_generated_request_gets_a_server_error(tmp_path):
    # No worker, so that nothing generated is run; no hosts, so that no generated URL is contacted.
    with Live(tmp_path, with_worker=False, network={"hosts": []}, wait_seconds=0.01) as live:
        live.submit("echo")
        checks = "not_a_server_error,content_type_conformance,response_schema_conformance"
        options = ["--seed", "1", "--max-examples", "10", "--phases", "examples,fuzzing", "--checks", checks]
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{live.url}/openapi", *options]
        command += [
            "--generation-database",
            "none",
            "--suppress-health-check",
            "all",
            "--request-timeout",
            "120",
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        statuses = [entry["status"] for entry in live.log() if "status" in entry]
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
    assert len(statuses) > 200
    assert {200, 201, 400, 404} <= set(statuses)
    assert max(statuses) < 500
