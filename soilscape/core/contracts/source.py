"""The contract of a point source: samples that are fetched instead of uploaded."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import PlainSerializer, PlainValidator, ValidationInfo, WithJsonSchema

from soilscape.core.contracts.parameters import TABLES, VECTORS, Algorithm, file_schema, locate_file
from soilscape.core.contracts.process import Job, Output
from soilscape.core.data.files import File

FETCHED = Output("fetched.csv", "The table that a point source gave.")


class PointSource(Algorithm):
    """Picked with `{"source": name, ...}` as `points`. Its fields are its parameters."""

    kind: ClassVar[str] = "point source"

    @abstractmethod
    def fetch(self, job: Job) -> Mapping[str, Any]:
        """Columns by name, coordinates included, as the table of samples would hold them."""


def _resolve(given: Any, info: ValidationInfo) -> File | PointSource:
    if isinstance(given, Mapping) and "source" in given and info.context:
        parameters = {key: value for key, value in given.items() if key != "source"}
        return info.context.registry.algorithm(PointSource.kind, parameters | {"name": given["source"]})
    return locate_file(given, info)


Points = Annotated[
    File | PointSource,
    PlainValidator(_resolve),
    PlainSerializer(lambda given: given.name if isinstance(given, File) else given.model_dump(mode="json")),
    WithJsonSchema(file_schema(*TABLES, *VECTORS) | {"x-sources": PointSource.kind}),
]
"""A field that holds a file of samples, or a source to fetch them from."""
