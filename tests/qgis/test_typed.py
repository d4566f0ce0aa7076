"""The short forms of lists and objects. They need no QGIS."""

import runpy
from pathlib import Path

import pytest

from soilscape.core.contracts.schemas import fields

typed = runpy.run_path(Path(__file__).parents[2] / "qgis-plugin" / "soilscape_qgis" / "typed.py")
TEXT, NUMBER, OBJECT = ({"type": kind} for kind in ("string", "number", "object"))
TEXTS, NUMBERS = ({"type": "array", "items": item} for item in (TEXT, NUMBER))


@pytest.mark.parametrize(
    ("text", "schema", "value"),
    [
        (" 007 ", TEXT, "007"),
        ("1, mg/kg", TEXTS, ["1", "mg/kg"]),
        ('["a, b"]', TEXTS, ["a, b"]),
        (".5, 1e3,", NUMBERS, [0.5, 1000, None]),
        ("nan", NUMBER, "nan"),
        ("4", {"anyOf": [NUMBER, NUMBERS]}, 4),
        ("4, 5", {"anyOf": [NUMBER, NUMBERS]}, [4, 5]),
        ("trees=5, robust=True; name=rf;", OBJECT, {"trees": 5, "robust": True, "name": "rf"}),
        ("a.b=1; a.c=[1, 2]", OBJECT, {"a": {"b": 1, "c": [1, 2]}}),
        ("zone=12", OBJECT | {"properties": {"zone": TEXT}}, {"zone": "12"}),
        ("v. fine=Clay, 2", OBJECT | {"additionalProperties": TEXTS}, {"v. fine": ["Clay", "2"]}),
    ],
)
def test_text_is_read_as_its_schema_says(text, schema, value):
    assert typed["parse"](text, schema) == value


@pytest.mark.parametrize(
    ("text", "message"),
    [("trees 5", "name=value"), ("{trees: 5}", "not valid JSON"), ("a=rf; a.trees=5", "a.name=rf")],
)
def test_a_slip_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        typed["parse"](text, OBJECT)


@pytest.mark.parametrize(("default", "schema"), [([0.05, 1], NUMBERS), (["a, b"], TEXTS), ({"a": 1}, OBJECT)])
def test_a_default_reads_back(default, schema):
    assert typed["parse"](typed["shown"](default), schema) == default


def test_the_parameters_of_a_monitoring_network_keep_their_types(registry):
    (points,) = (
        field for field in fields(registry.process("interpolate"), registry) if field.name == "points"
    )
    given = {"source": "sensorthings", "url": "http://127.0.0.1/v1.1", "observed_property": "soil moisture"}
    given |= {"last": "PT6H", "datastream": "10", "units": "1", "retries": 0}
    text = "".join(f"points.{name}={value}; " for name, value in given.items())
    text += "points.bbox=5, 50, 6.5, 51; points.spellings=v/v, frac; points.where.depth=10"
    more = {"bbox": [5, 50, 6.5, 51], "spellings": ["v/v", "frac"], "where": {"depth": 10}}
    schema = typed["with_sources"]("points", points.schema["x-sources"])
    assert typed["parse"](text, schema) == {"points": given | more}
