"""One predictive distribution for every method, calibrated on held-out errors.

At each place the value is `centre + width * Z` on the scale of the model. The width follows what the
held-out errors show: how they grow with the method's own spread and with the predicted level. Z is the
distribution of those errors over their widths, skew and tails included. That is normalised conformal
prediction (Lei et al. 2018), with a width for each side where the method gives quantiles.

Where values are heavily tied, as textures judged by hand are, a method's own quantiles fall exactly on the
common values, and any blend moves them off. So there is a second, pinned form, in which Z = -1, 0 and 1 are
the method's own 5, 50 and 95 % quantiles and the width applies only beyond them. The held-out errors choose.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator
from scipy.special import ndtr

from soilscape.core.arrays import Floats
from soilscape.core.contracts.prediction import SPREAD_LEVELS, Prediction, Scale
from soilscape.core.contracts.records import FloatArray, Record
from soilscape.core.errors import PluginError
from soilscape.core.validation.scores import interval_scores

type Spread = Literal["quantiles", "sd", "none"]

MOST_KNOTS = 2001
ERRORS_PER_WEIGHT = 20
"""With fewer held-out errors than this for each weight, the width's model would only fit their noise."""
EVEN_SHARE = 0.05
"""The least share of the width that is the same everywhere, so that no interval collapses to a point."""


class Calibration(Record):
    scale: Scale
    bounds: tuple[float | None, float | None]
    spread: Spread
    """Which of the method's own measures of spread is used."""
    pinned: bool
    anchors: FloatArray
    """Predicted levels, between which the width's dependence on the level is linear."""
    weights: FloatArray
    """One for each anchor, then one for the method's own spread."""
    errors: FloatArray
    levels: FloatArray
    """Z's quantile function: it takes these errors at these probabilities."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        ordered = all(
            a.ndim == 1 and len(a) and (np.diff(a) >= 0).all()
            for a in (self.anchors, self.errors, self.levels)
        )
        if (
            not ordered
            or self.errors.shape != self.levels.shape
            or self.weights.shape != (len(self.anchors) + 1,)
        ):
            raise ValueError("The calibration is inconsistent.")
        return self

    @classmethod
    def fit(
        cls,
        held_out: Prediction,
        observed: Floats,
        bounds: tuple[float | None, float | None],
        repeats: float = 1,
    ) -> "Calibration":
        """`repeats` says how often each sample was held out, since repeats add no new samples."""
        observed, held_out = observed[held_out.known], held_out.take(held_out.known)
        modelled = held_out.scaled or held_out
        spread: Spread = (
            "quantiles" if modelled.quantiles is not None else "none" if modelled.sd is None else "sd"
        )
        values = held_out.scale.forward(observed)
        count = len(values) / repeats
        # The i-th of n errors is exceeded by a new one with probability 1 - i / (n + 1).
        kept = np.unique(((np.arange(MOST_KNOTS) + 0.5) / MOST_KNOTS * len(values)).astype(int))
        levels = np.linspace(1 / (count + 1), count / (count + 1), len(values))[kept]

        def form(pinned: bool) -> Calibration:
            anchors, weights = _widths(*_shape(modelled, spread, pinned), values, pinned, repeats)
            shared: dict[str, Any] = {
                "scale": held_out.scale,
                "bounds": bounds,
                "spread": spread,
                "pinned": pinned,
                "anchors": anchors,
                "weights": weights,
                "levels": levels,
            }
            errors = cls(**shared, errors=levels)(held_out).errors_of(values)
            return cls(**shared, errors=np.sort(errors)[kept])

        def score(calibration: Calibration) -> float:
            limits = map(calibration(held_out).quantile, SPREAD_LEVELS[::2])
            return interval_scores(observed, next(limits), next(limits), 0.9)["interval_score"]

        can_pin = spread == "quantiles" and count >= 4 * ERRORS_PER_WEIGHT
        return min(form(False), form(True), key=score) if can_pin else form(False)

    def __call__(self, prediction: Prediction) -> "Distribution":
        on_scale = self.scale.name != "none"
        modelled = prediction.scaled if on_scale else prediction
        lacks_spread = self.spread != "none" and getattr(modelled, self.spread, None) is None
        if modelled is None or lacks_spread or (on_scale and prediction.scale != self.scale):
            raise PluginError("Every fit of a method must give the same kind of spread, on the same scale.")
        low, centre, high = _shape(modelled, self.spread, self.pinned)
        even, own = np.interp(centre, self.anchors, self.weights[:-1]), self.weights[-1]
        below, above = even + own * (centre - low), even + own * (high - centre)
        pins = (low, high) if self.pinned else (centre, centre)
        return Distribution(self, prediction.mean, centre, *pins, below, above)

    @cached_property
    def curve(self) -> tuple[Floats, Floats]:
        """Levels and errors, with exponential tails: the worst error so far is not the worst there is."""
        errors, levels = self.errors, self.levels
        tail = min(max(3, len(errors) // 10), len(errors) - 1)
        lower = np.mean(errors[tail] - errors[: tail or 1])
        upper = np.mean(errors[-tail:] - errors[-tail - 1])
        steps = np.arange(0.25, 10, 0.25)
        return (
            np.r_[levels[0] * np.exp(-steps[::-1]), levels, 1 - (1 - levels[-1]) * np.exp(-steps)],
            np.r_[errors[0] - lower * steps[::-1], errors, errors[-1] + upper * steps],
        )

    @cached_property
    def atoms(self) -> tuple[Floats, Floats]:
        """Z as a few values with weights, finer in the tails, for taking moments."""
        count = len(self.errors)
        edges = np.unique(np.r_[0, np.round(ndtr(np.linspace(-3.3, 3.3, 40)) * count).astype(int), count])
        return np.add.reduceat(self.errors, edges[:-1]) / np.diff(edges), np.diff(edges) / count

    def limited(self, values: Floats) -> Floats:
        low, high = self.bounds
        return np.clip(values, -np.inf if low is None else low, np.inf if high is None else high)


@dataclass(frozen=True)
class Distribution:
    """The predictive distribution at some places, in the target's units and within its bounds."""

    calibration: Calibration
    own_mean: Floats
    centre: Floats
    low: Floats
    high: Floats
    """From `low` and `high` outwards, each unit of Z counts as `below` and `above`."""
    below: Floats
    above: Floats

    def quantile(self, level: float) -> Floats:
        return self._value(float(np.interp(level, *self.calibration.curve)))

    def exceedance(self, threshold: float) -> Floats:
        """The probability of a value above `threshold`."""
        calibration = self.calibration
        low, high = calibration.bounds
        standard = self.standardised(calibration.scale.forward(np.array([float(threshold)])))
        levels, errors = calibration.curve
        chance = 1 - np.interp(standard, errors, levels, left=0, right=1)
        if (low is not None and threshold < low) or (high is not None and threshold >= high):
            return np.where(np.isnan(self.centre), np.nan, float(low is not None and threshold < low))
        return chance

    @cached_property
    def mean(self) -> Floats:
        """The method's own mean; after a transform, that of the back-transformed distribution."""
        if self.calibration.scale.name == "none":
            return self.calibration.limited(self.own_mean)
        return self._moments[0]

    @property
    def sd(self) -> Floats:
        """The expected size of the error of `mean`."""
        centre, variance = self._moments
        return np.sqrt(variance + (centre - self.mean) ** 2)

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        origin = self._value(0.0)
        first, second = np.zeros_like(origin), np.zeros_like(origin)
        for error, weight in zip(*self.calibration.atoms, strict=True):
            step = self._value(error) - origin
            first += weight * step
            second += weight * step * step
        return origin + first, np.maximum(second - first**2, 0)

    def standardised(self, values: Floats) -> Floats:
        """The Z at which these values, on the model's scale, lie."""
        pin = float(self.calibration.pinned)
        with np.errstate(divide="ignore", invalid="ignore"):
            cases = (
                (values >= self.high, pin + (values - self.high) / self.above),
                (values >= self.centre, (values - self.centre) / (self.high - self.centre)),
                (values >= self.low, (values - self.centre) / (self.centre - self.low)),
            )
        return np.select([c for c, _ in cases], [z for _, z in cases], (values - self.low) / self.below - pin)

    def errors_of(self, values: Floats) -> Floats:
        """As `standardised`, but values that lie on coinciding pins are spread evenly between those pins."""
        errors = self.standardised(values)
        if self.calibration.pinned:
            on_low, on_high = ((values == self.centre) & (values == pin) for pin in (self.low, self.high))
            for tied, span in (
                (on_low & on_high, (-1, 1)),
                (on_low > on_high, (-1, 0)),
                (on_low < on_high, (0, 1)),
            ):
                errors[tied] = np.linspace(*span, tied.sum() + 2)[1:-1]
        return errors

    def _value(self, error: float) -> Floats:
        edge, width = (self.low, self.below) if error < 0 else (self.high, self.above)
        beyond = abs(error) - self.calibration.pinned
        modelled = (
            edge + np.sign(error) * beyond * width
            if beyond >= 0
            else self.centre + abs(error) * (edge - self.centre)
        )
        return self.calibration.limited(self.calibration.scale.back(modelled))


def _shape(prediction: Prediction, spread: Spread, pinned: bool) -> tuple[Floats, Floats, Floats]:
    """The centre, between the two ends of the method's own spread."""
    if spread == "quantiles" and prediction.quantiles is not None:
        low, median, high = prediction.quantiles.T
        # A median jumps between modes. Its errors, spread over all places, inflate a back-transformed mean.
        return low, median if pinned else np.clip(prediction.mean, low, high), high
    own = prediction.sd if spread == "sd" and prediction.sd is not None else 0
    return prediction.mean - own, prediction.mean, prediction.mean + own


def _widths(
    low: Floats, centre: Floats, high: Floats, values: Floats, pinned: bool, repeats: float
) -> tuple[Floats, Floats]:
    """The anchors and weights of the width."""
    own, sizes = np.where(values < centre, centre - low, high - centre), np.abs(values - centre)
    # Pinned, the width only serves the values beyond the method's own quantiles, so only they may shape it.
    if pinned and (beyond := sizes > own).any():
        centre, own, sizes = centre[beyond], own[beyond], (sizes - own)[beyond]
    count = len(sizes) / repeats
    anchors = np.unique(np.quantile(centre, [0.02, 0.5, 0.98] if count >= 4 * ERRORS_PER_WEIGHT else [0.5]))
    hats = [np.interp(centre, anchors, unit) for unit in np.eye(len(anchors))]
    terms = np.column_stack([*hats, own * (count >= 2 * ERRORS_PER_WEIGHT)])
    even_share = max(EVEN_SHARE, 1 / (1 + count / (2 * ERRORS_PER_WEIGHT)))
    return anchors, _width_weights(terms, sizes, even_share)


def _width_weights(terms: Floats, sizes: Floats, even_share: float) -> Floats:
    """Non-negative weights for which `terms @ weights` is the expected size of an error."""
    from scipy.optimize import nnls

    typical = max(float(sizes.mean()), 1e-12)
    even = np.append(np.full(terms.shape[1] - 1, typical), 0)
    weights = even
    for _ in range(4):
        width = terms @ weights
        weights = even_share * even + (1 - even_share) * nnls(terms / width[:, None], sizes / width)[0]
    return weights
