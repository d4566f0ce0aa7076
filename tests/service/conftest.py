import jsonschema
import pytest
import referencing
import yaml
from referencing.jsonschema import DRAFT4

from tests.core.network.peer import peer
from tests.service.gate import Gate
from tests.service.live import PLUGIN, Live


@pytest.fixture(scope="session")
def live(tmp_path_factory):
    """A server with no tokens. Tests share it, so they look only at their own jobs."""
    folder = tmp_path_factory.mktemp("live")
    (folder / "survey" / "inner").mkdir(parents=True)
    for name in ("survey/a b.csv", "survey/.hidden", "survey/inner/deep.csv", "private.csv"):
        (folder / name).write_text(f"name\n{name}\n")
    options = {
        "datasets": {"survey": "survey"},
        "limits": {"upload_bytes": "2 MB", "request_bytes": "1 MB"},
        "input_limits": {"cells": 1_000_000},
        "worker": {"callback_delays": [0.1, 0.1]},
        "access": {"origins": ["https://maps.test"]},
    }
    with Live(folder, plugins=PLUGIN, **options) as server:
        yield server


@pytest.fixture
def site():
    with peer() as server:
        yield server


@pytest.fixture
def gate(tmp_path):
    yield (gate := Gate(tmp_path / "gate"))
    gate.open()


@pytest.fixture(scope="session")
def conforms(shared):
    """Checks a document against one of the standard's schemas, and returns it."""
    schemas = {
        path.name: yaml.safe_load(path.read_text()) for path in (shared / "ogc-schemas").glob("*.yaml")
    }
    # As published, this rejects every string and integer, since each matches two of its options.
    schemas["inputValueNoObject.yaml"] = {"anyOf": schemas["inputValueNoObject.yaml"]["oneOf"]}
    known = referencing.Registry().with_resources(
        (name, DRAFT4.create_resource(s)) for name, s in schemas.items()
    )

    def check(document, name):
        jsonschema.Draft4Validator({"$ref": f"{name}.yaml"}, registry=known).validate(document)
        return document

    return check
