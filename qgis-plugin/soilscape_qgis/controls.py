"""Each kind of input: its parameters in the dialog, and its value in the request."""

from __future__ import annotations

import html
from dataclasses import dataclass
from typing import Any

from qgis.core import (
    NULL,
    Qgis,
    QgsProcessingException,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterEnum,
    QgsProcessingParameterField,
    QgsProcessingParameterNumber,
    QgsProcessingParameters,
    QgsProcessingParameterString,
)

from . import typed
from .server import Json
from .typed import Schema

LARGEST_INTEGER = 2**31 - 1
"""That Qt's spin boxes hold."""


@dataclass(frozen=True)
class Input:
    name: str
    title: str
    description: str
    schema: Schema
    required: bool

    @property
    def default(self) -> Any:
        return self.schema.get("default")

    @property
    def is_list(self) -> bool:
        return self.schema.get("type") == "array"

    @property
    def item(self) -> Schema:
        return self.schema.get("items", {}) if self.is_list else self.schema


class Control:
    """One input. It keeps no parameter, since QGIS owns and deletes those."""

    def __init__(self, input: Input) -> None:
        self.input = input

    def parameters(self) -> list[Any]:
        parameter = self.parameter()
        if not self.input.required and self.input.default in (None, [], {}):
            parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Optional)
        parameter.setHelp(html.escape(f"{self.input.description} {self.hint()}".strip(), quote=False))
        return [parameter]

    def value(self, given: Json, context: Any) -> Any:
        """None where the input is empty or at its default, which the server may treat as not chosen."""
        raw = given.get(self.input.name)
        if raw is None or raw == NULL or (isinstance(raw, (str, list)) and not raw):
            return None
        try:
            value = self.read(self.parameter(), given, context)
        except ValueError as error:
            raise QgsProcessingException(f"{self.input.title}: {error}") from None
        return None if value == self.input.default else value

    def parameter(self) -> Any:
        raise NotImplementedError

    def read(self, parameter: Any, given: Json, context: Any) -> Any:
        raise NotImplementedError

    def hint(self) -> str:
        return ""


class Text(Control):
    """Also the control of any schema that has none of its own."""

    def parameter(self) -> Any:
        return QgsProcessingParameterString(
            self.input.name, self.input.title, typed.shown(self.input.default)
        )

    def read(self, parameter: Any, given: Json, context: Any) -> Any:
        if isinstance(raw := given[self.input.name], (list, dict)):
            return raw
        return typed.parse(
            QgsProcessingParameters.parameterAsString(parameter, given, context), self.input.schema
        )

    def hint(self) -> str:
        return typed.hint(self.input.schema)


class Switch(Control):
    def parameter(self) -> Any:
        return QgsProcessingParameterBoolean(self.input.name, self.input.title, self.input.default)

    def read(self, parameter: Any, given: Json, context: Any) -> Any:
        return QgsProcessingParameters.parameterAsBoolean(parameter, given, context)


class Number(Control):
    def parameter(self) -> Any:
        schema, kinds = self.input.schema, Qgis.ProcessingNumberParameterType
        is_whole = schema["type"] == "integer"
        kind = kinds.Integer if is_whole else kinds.Double
        parameter = QgsProcessingParameterNumber(self.input.name, self.input.title, kind, self.input.default)
        if "minimum" in schema:
            parameter.setMinimum(max(schema["minimum"], -LARGEST_INTEGER) if is_whole else schema["minimum"])
        if "maximum" in schema:
            parameter.setMaximum(min(schema["maximum"], LARGEST_INTEGER) if is_whole else schema["maximum"])
        return parameter

    def read(self, parameter: Any, given: Json, context: Any) -> Any:
        number = QgsProcessingParameters.parameterAsDouble(parameter, given, context)
        return int(number) if number.is_integer() else number


class Choice(Control):
    """Options are named, not numbered, so that scripts and models outlive a new plugin on the server."""

    def parameter(self) -> Any:
        input = self.input
        return QgsProcessingParameterEnum(
            input.name,
            input.title,
            input.item["enum"],
            input.is_list,
            input.default or None,
            usesStaticStrings=True,
        )

    def read(self, parameter: Any, given: Json, context: Any) -> Any:
        if self.input.is_list:
            return QgsProcessingParameters.parameterAsEnumStrings(parameter, given, context)
        return QgsProcessingParameters.parameterAsEnumString(parameter, given, context)


class Column(Control):
    def __init__(self, input: Input, layer: str) -> None:
        super().__init__(input)
        self.layer = layer

    def parameter(self) -> Any:
        input = self.input
        several = input.is_list and input.schema.get("maxItems", input.schema.get("maxLength")) != 1
        return QgsProcessingParameterField(
            input.name, input.title, input.default or None, self.layer, allowMultiple=several
        )

    def read(self, parameter: Any, given: Json, context: Any) -> Any:
        if self.input.is_list:
            return QgsProcessingParameters.parameterAsStrings(parameter, given, context)
        return QgsProcessingParameters.parameterAsString(parameter, given, context)


class Crs(Control):
    def parameter(self) -> Any:
        return QgsProcessingParameterCrs(self.input.name, self.input.title, self.input.default)

    def read(self, parameter: Any, given: Json, context: Any) -> Any:
        crs, raw = QgsProcessingParameters.parameterAsCrs(parameter, given, context), given[self.input.name]
        if not crs.isValid():
            # Such as "local", which only the server knows.
            return raw if isinstance(raw, str) else None
        return crs.authid() if crs.authid().startswith("EPSG:") else crs.toWkt(Qgis.CrsWktVariant.Preferred)


class Group(Control):
    """An object, with a control for each member."""

    def __init__(self, input: Input, members: dict[str, Control]) -> None:
        super().__init__(input)
        self.members = members

    def parameters(self) -> list[Any]:
        return [parameter for member in self.members.values() for parameter in member.parameters()]

    def value(self, given: Json, context: Any) -> Any:
        values = {name: member.value(given, context) for name, member in self.members.items()}
        chosen = {name: value for name, value in values.items() if value is not None}
        if not chosen and not self.input.required:
            return None
        defaults = self.input.default or {}
        return {name: value for name, value in defaults.items() if value is not None} | chosen


class Method(Control):
    """One algorithm of the server's, or several, and a line for their parameters."""

    def __init__(self, input: Input) -> None:
        super().__init__(input)
        names, *objects = input.item["oneOf"]
        self.offered: dict[str, Schema] = {one["title"]: one for one in objects if "title" in one}
        # A default that has parameters of its own is left to the server.
        is_named = all(
            isinstance(one, str) for one in (input.default or [] if input.is_list else [input.default])
        )
        schema = {"type": "array", "items": names} if input.is_list else names
        schema = schema | {"default": input.default if is_named else None}
        description = input.description.replace(", or an object with `name` and parameters", "")
        self.choice = Choice(Input(input.name, input.title, description, schema, input.required))

    def parameters(self) -> list[Any]:
        return [*self.choice.parameters(), *self._line({}).parameters()]

    def value(self, given: Json, context: Any) -> Any:
        chosen = self.choice.value(given, context)
        names = chosen or self.choice.input.default
        members = self.offered if self.input.is_list else self.offered.get(names, {}).get("properties", {})
        if not (parameters := self._line(members).value(given, context)):
            return chosen
        if not isinstance(parameters, dict) or not names:
            raise QgsProcessingException(f"{self.input.title}: choose one, and give its parameters by name.")
        if not self.input.is_list:
            return {**parameters, "name": names}
        for name, own in parameters.items():
            if name not in names or not isinstance(own, dict):
                raise QgsProcessingException(
                    f"{self.input.title}: start each parameter with a chosen name, as in {names[0]}.{name}."
                )
        return [{**parameters.get(name, {}), "name": name} for name in names]

    def _line(self, members: dict[str, Schema]) -> Text:
        example = "qrf.trees=500" if self.input.is_list else "trees=500"
        description = f"Such as {example}. The help beside the form lists them."
        schema = {"type": "object", "properties": members}
        return Text(
            Input(
                f"{self.input.name}_parameters", f"{self.input.title}: parameters", description, schema, False
            )
        )
