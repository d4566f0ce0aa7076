"""Modelling a target on another scale, and mapping its mean in its own units."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from soilscape import (
    Context,
    InputError,
    Method,
    MethodChoice,
    Places,
    Prediction,
    Samples,
    WrappingModel,
    hookimpl,
)
from soilscape.core.contracts.prediction import SPREAD_LEVELS, Scale
from soilscape.core.data.tables import rows_text
from soilscape.core.ensembles.members import quiet
from soilscape.core.reports.blocks import Block, Paragraph
from soilscape.core.validation.calibration import Calibration

type Limits = tuple[float, float]


def _held(logs: Prediction, limits: Limits | None) -> Prediction:
    """A trend that goes on past the samples grows exponentially once the log is undone.

    So does the mean with the SD. And a single held-out error of that size would inflate the whole map.
    """
    if limits is None:
        return logs
    mean, (low, high) = logs.mean.clip(*limits), limits
    return replace(
        logs,
        mean=mean,
        sd=None if logs.sd is None else np.minimum(logs.sd, (high - low) / 2),
        quantiles=None if logs.quantiles is None else logs.quantiles + (mean - logs.mean)[:, None],
    )


class TransformedModel(WrappingModel):
    calibration: Calibration
    limits: Limits | None = None
    """For the log: the lowest and the highest that the member may predict."""

    def predict(self, places: Places) -> Prediction:
        scaled = _held(self.member.predict(places), self.limits)
        prediction = Prediction(
            scaled.mean, layers=scaled.layers, scaled=scaled, scale=self.calibration.scale
        )
        distribution = self.calibration(prediction)
        quantiles = np.column_stack([distribution.quantile(level) for level in SPREAD_LEVELS])
        return replace(prediction, mean=distribution.mean, quantiles=quantiles)

    def notes(self) -> list[str]:
        if self.limits is None:
            return super().notes()
        low, high = (f"{float(f'{limit:.4g}'):,g}" for limit in np.exp(self.limits))
        return [
            *super().notes(),
            f"So that no trend in the log runs away, predicted medians are held between {low} and {high}: "
            "half the lowest sample and twice the highest.",
        ]

    def report(self) -> list[Block]:
        scale, own = self.calibration.scale.name, super().report()
        said = Paragraph(f"The model is fitted to the {scale} of the target; its figures are on that scale.")
        return [said, *own] if own else []


class Transform(Method):
    """Fits another method to the log, square root or logit of the target.

    Undoing the transform of a mean gives about the median. The mean is taken instead over the whole
    back-transformed distribution, which comes from held-out errors (Duan's smearing estimate).
    """

    name = "transform"
    needs_covariates = False
    stored_as = TransformedModel

    method: MethodChoice = Field("qrf", validate_default=True)
    """The method that is fitted on the new scale."""
    transform: Literal["log", "sqrt", "logit"] = "log"
    """logit maps the range between the target's `bounds` to the whole line."""

    @property
    def title(self) -> str:
        return self.method.title

    def check(self, samples: Samples) -> None:
        if samples.classes:
            raise InputError("A transform is for values, but the target holds classes.", "transform")
        self.method.check(self._scaled(samples))

    def fit(self, samples: Samples, context: Context) -> TransformedModel:
        scaled = self._scaled(samples)
        limits = None
        if self.transform == "log":
            limits = np.log(samples.target.min() / 2), np.log(samples.target.max() * 2)
        held_out = _held(quiet(context).held_out(self.method, scaled), limits)
        on_scale = Prediction(held_out.mean, scaled=held_out, scale=self._scale(samples))
        return TransformedModel(
            member=context.fit(self.method, scaled),
            calibration=Calibration.fit(on_scale, samples.target, samples.bounds),
            limits=limits,
        )

    def _scale(self, samples: Samples) -> Scale:
        low, high = samples.bounds
        if self.transform != "logit":
            return Scale(name=self.transform)
        if low is None or high is None:
            raise InputError("The logit needs both `bounds`, such as [0, 100].", "transform")
        return Scale(name="logit", low=low, high=high)

    def _scaled(self, samples: Samples) -> Samples:
        target = self._scale(samples).forward(samples.target)
        if (faulty := ~np.isfinite(target)).any():
            problem, remedy = {
                "log": ("zero or negative", "Use sqrt for zeros, or write values below a limit as <0.5."),
                "sqrt": ("negative", "Use no transform."),
                "logit": ("on a bound", "Widen the `bounds` a little, or use no transform."),
            }[self.transform]
            raise InputError(
                f"The target is {problem} in {rows_text(samples.rows[faulty])}, "
                f"so it has no {self.transform}. {remedy}",
                "transform",
            )
        return samples.replace(target=target, bounds=(None, None))


@hookimpl
def soilscape_methods() -> list[type[Method]]:
    return [Transform]
