"""Several methods to one map, stacked or voted."""

from dataclasses import replace
from typing import Literal, Self

from pydantic import model_validator

from soilscape.core.contracts.hooks import hookimpl
from soilscape.core.contracts.method import Method, MethodChoice
from soilscape.core.contracts.process import Job, Process
from soilscape.core.ensembles.members import Members, Weights, check_weights, labels_of
from soilscape.core.ensembles.standing import standing
from soilscape.core.errors import InputError
from soilscape.core.progress import Progress
from soilscape.core.workflow.inputs import CovariateInputs
from soilscape.core.workflow.steps import MappingProcess
from soilscape.core.workflow.training import Trained, Training, wrapped


class Ensemble(CovariateInputs, MappingProcess):
    """Maps a property or classes with several methods at once, and scores each beside their combination."""

    name = "ensemble"
    title = "Predict with an ensemble"

    methods: Members
    """Two or more methods, each a name or an object with `name` and parameters."""
    method: Literal["stack", "vote"] = "stack"
    """stack learns how to combine the methods from their held-out predictions; vote takes their mean."""
    meta: MethodChoice | None = None
    """For stack, a method such as linear or gbm to combine the members. By default non-negative weights."""
    weights: Weights = ()
    """For vote, one weight for each method. By default all count the same."""

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.meta and self.method != "stack":
            raise InputError("A vote learns nothing. Leave this out, or set `method` to stack.", "meta")
        if self.weights and self.method != "vote":
            raise InputError(
                "A stack learns its weights. Leave them out, or set `method` to vote.", "weights"
            )
        check_weights(self.weights, self.methods)
        return self

    def run(self, job: Job) -> None:
        own = {"meta": self.meta} if self.method == "stack" else {"weights": self.weights}
        combined = job.registry.method({"name": self.method, "methods": self.methods, **own})
        self.map_samples(combined, self, job)

    def train(self, training: Training, method: Method, index: int, progress: Progress) -> Trained:
        """Each member alone is scored on the same folds. The ensemble has made most of those fits already."""
        trained = training.train(method, index, progress.part(0, 0.85))
        if not trained.assessment:
            return trained
        alone = replace(training, job=replace(training.job, notes=[]), final=False)
        members = zip(labels_of(self.methods), self.methods, strict=True)
        assessments = {}
        for label, member in progress.part(0.85, 1).track(members, len(self.methods), "Scoring each member"):
            if scored := alone.score(wrapped(member, self, training.context), index):
                assessments[label] = scored
        weights = trained.predictor.fitted.model.details().get("weights")
        return replace(trained, figures=standing(assessments, weights))


@hookimpl
def soilscape_processes() -> list[type[Process]]:
    return [Ensemble]
