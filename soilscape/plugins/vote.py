"""The mean of several methods, with weights that are not learnt."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from soilscape import Context, Method, Samples, hookimpl
from soilscape.core.ensembles.blend import Blend, Part
from soilscape.core.ensembles.members import Members, Weights, check_weights, labels_of, quiet
from soilscape.core.reports.blocks import Block, Table


class VoteModel(Blend):
    def summary(self) -> list[Block]:
        rows = [[part.label, part.weight] for part in self.parts]
        return [Table("The members of the vote", ["Member", "Weight"], rows)]


class Vote(Method):
    """The mean of several methods' values, or of their class probabilities (soft voting)."""

    name = "vote"
    tasks = ("values", "classes")
    needs_covariates = False
    stored_as = VoteModel

    methods: Members = Field(("rf", "linear"), validate_default=True)
    """Two or more methods, each a name or an object with `name` and parameters."""
    weights: Weights = ()
    """One for each method; only their ratios matter. By default all count the same."""

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        check_weights(self.weights, self.methods)
        return self

    def fit(self, samples: Samples, context: Context) -> VoteModel:
        weights = np.array(self.weights or [1.0] * len(self.methods))
        members = zip(labels_of(self.methods), weights / weights.sum(), self.methods, strict=True)
        parts = [
            Part(label=label, weight=weight, fitted=quiet(context).fit(method, samples))
            for label, weight, method in context.progress.track(members, len(weights), "Fitting the members")
        ]
        return VoteModel(parts=parts)


@hookimpl
def soilscape_methods() -> list[type[Method]]:
    return [Vote]
