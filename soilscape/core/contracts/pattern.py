"""The contract of a pattern method: a way to divide a map into units."""

from typing import ClassVar

from soilscape.core.contracts.parameters import Algorithm


class PatternMethod(Algorithm):
    """Its fields are its parameters, and its docstring is shown to users."""

    kind: ClassVar[str] = "pattern method"
