"""What held-out predictions say about the members of an ensemble."""

import numpy as np

from soilscape.core.arrays import Floats
from soilscape.core.contracts.prediction import Prediction
from soilscape.core.contracts.samples import Samples
from soilscape.core.validation.heldout import baseline_of
from soilscape.core.validation.scores import squared_errors


def errors_of(means: Floats, samples: Samples) -> Floats:
    """Indexed by member, sample and class; values count as one class."""
    if samples.classes:
        return means - np.eye(len(samples.classes))[samples.labels]
    return (means - samples.target)[..., None]


def convex_weights(errors: Floats) -> Floats:
    """Non-negative weights that sum to 1 and give the least squared error (Breiman 1996).

    Least squares with one more equation, which asks for a sum of 1, finds them up to a common factor.
    """
    from scipy.optimize import nnls

    columns = errors.reshape(len(errors), -1).T
    size = np.linalg.norm(columns, axis=0).min()
    system = np.vstack([columns / (size or 1), np.ones(len(errors))])
    weights = nnls(system, np.append(np.zeros(len(columns)), 1))[0]
    return weights / weights.sum()


def loss_of(prediction: Prediction, samples: Samples) -> float:
    """The mean squared error or Brier score. A sample with no answer counts as given the baseline's,
    so that nothing is gained by leaving out the hard ones."""
    mean = np.where(np.isfinite(prediction.mean), prediction.mean, baseline_of(samples))
    return float(squared_errors(samples.target, mean).mean())


def shown_loss(loss: float, samples: Samples) -> float:
    return loss if samples.classes else loss**0.5


def correlations(rows: Floats) -> Floats:
    """Pearson's, between members; NaN for one that is constant. Each class is centred on its own."""
    centred = (rows - rows.mean(axis=1, keepdims=True)).reshape(len(rows), -1)
    sizes = np.linalg.norm(centred, axis=1)
    with np.errstate(invalid="ignore"):
        return np.clip(centred @ centred.T / np.outer(sizes, sizes), -1, 1)
