import json
from dataclasses import asdict

from soilscape.core.contracts.schemas import fields


def test_every_input_is_described_in_the_dialect_that_clients_accept(registry):
    for process in registry.declarations("process").values():
        for field in fields(process, registry):
            assert field.description, (process.name, field.name)
            text = json.dumps(asdict(field))
            for foreign in ('"$ref"', '"const"', '"prefixItems"', '"type": "null"', '"exclusiveMinimum": 0'):
                assert foreign not in text, (process.name, field.name)


def test_one_level_of_methods_is_published(registry):
    method = next(field for field in fields(registry.process("predict"), registry) if field.name == "method")
    names, *objects = method.schema["oneOf"]
    by_name = {one["title"]: one["properties"] for one in objects}
    assert names["enum"] == list(by_name)
    assert by_name["knn"]["neighbors"]["minimum"] == 1
    assert list(by_name["transform"]["method"]["oneOf"][1]["properties"]) == ["name"]
