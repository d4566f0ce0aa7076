"""Lists and objects as people type them into one line."""

from __future__ import annotations

import json
import re
from typing import Any

Schema = dict[str, Any]


def parse(text: str, schema: Schema) -> Any:
    """JSON, or the short forms `0.05, 0.95` and `trees=500; variogram.nugget=0.1`.

    The schema only says how to read the text. The server judges the value.
    """
    text = text.strip()
    options = schema.get("anyOf") or schema.get("oneOf") or [schema]
    kinds = {option.get("type"): option for option in options}
    if set(kinds) == {"string"}:
        return text
    if text.startswith(("[", "{")):
        try:
            return json.loads(text)
        except ValueError as error:
            raise ValueError(f"This is not valid JSON: {error}.") from None
    if set(kinds) == {"object"}:
        return _pairs(text, kinds["object"])
    if "array" in kinds and (len(kinds) == 1 or "," in text):
        return [parse(item, kinds["array"].get("items", {})) for item in text.split(",")]
    return _scalar(text)


def shown(default: Any) -> str | None:
    """A default as `parse` would read it."""
    if default in (None, [], {}):
        return None
    if isinstance(default, list) and all(isinstance(item, (int, float)) for item in default):
        return ", ".join(map(json.dumps, default))
    return default if isinstance(default, str) else json.dumps(default)


def hint(schema: Schema) -> str:
    return {
        "array": "Separate the items with commas, or give JSON.",
        "object": "Write name=value; name=value, or give JSON.",
    }.get(schema.get("type", ""), "")


def with_sources(name: str, sources: list[Schema]) -> Schema:
    """Of inputs given by name, where `name` may be any of these sources: `points.bbox=…` is then a list."""
    members = {key: member for source in sources for key, member in source["properties"].items()}
    return {"type": "object", "properties": {name: {"properties": members}}}


def _pairs(text: str, schema: Schema) -> dict[str, Any]:
    found: dict[str, Any] = {}
    # A comma ends a pair only before the next name, since a value may be a list.
    for pair in filter(str.strip, re.split(r"[;\n]|,(?=\s*[\w.-]+\s*=)", text)):
        name, is_pair, value = (part.strip() for part in pair.partition("="))
        if not is_pair:
            raise ValueError(f"Write name=value, not '{name}'.")
        _put(found, name, value, schema)
    return found


def _put(found: dict[str, Any], name: str, value: str, schema: Schema) -> None:
    # Where names are the user's own, as of classes or layers, a dot is part of the name.
    if isinstance(free := schema.get("additionalProperties"), dict):
        found[name] = parse(value, free)
        return
    first, _, rest = name.partition(".")
    member = schema.get("properties", {}).get(first, {})
    if not rest:
        found[first] = parse(value, member)
    elif isinstance(inner := found.setdefault(first, {}), dict):
        _put(inner, rest, value, member)
    else:
        raise ValueError(f"'{first}' is given twice. Write {first}.name={inner} beside its parameters.")


def _scalar(text: str) -> Any:
    """Only what JSON can carry becomes a number, so `nan` stays a word for the server to refuse."""
    if re.fullmatch(r"[-+]?\d+", text):
        return int(text)
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", text):
        return float(text)
    return {"": None, "null": None, "true": True, "false": False}.get(text.lower(), text)
