"""One property down one profile, and its means over depth intervals. Depths are in centimetres."""

from dataclasses import dataclass

import numpy as np

from soilscape.core.arrays import Floats


@dataclass(frozen=True)
class Horizons:
    """From the surface down, with no overlap."""

    top: Floats
    bottom: Floats
    values: Floats

    def overlap(self, depths: Floats) -> Floats:
        """The centimetres that each interval between `depths` shares with each horizon."""
        shared = np.minimum(self.bottom, depths[1:, None]) - np.maximum(self.top, depths[:-1, None])
        return np.maximum(shared, 0)

    def reach(self, depths: Floats) -> Floats:
        """The share of each interval that lies between the first horizon's top and the last one's bottom."""
        return np.diff(np.clip(depths, self.top[0], self.bottom[-1])) / np.diff(depths)

    @property
    def centimetres(self) -> Floats:
        """The top of each whole centimetre, which is where mpspline2 evaluates a spline."""
        return np.arange(np.ceil(self.top[0]), np.ceil(self.bottom[-1]))


def spline(horizons: Horizons, smoothing: float, at: Floats) -> Floats:
    """The equal-area spline of Bishop, McBratney and Laslett (1999): quadratic in horizons, linear in gaps.

    It minimises mean((value - spline's mean in the horizon)^2) + smoothing * integral(slope^2). The unknowns
    are the slopes between horizons; at both ends of the profile the slope is zero.
    """
    from scipy.linalg import solve_banded

    top, bottom, values = horizons.top, horizons.bottom, horizons.values
    thickness, penalty = bottom - top, len(values) * smoothing
    slopes = np.zeros(len(values) + 1)
    if len(values) > 1:
        diagonal = 2 * (thickness[:-1] + thickness[1:]) + 6 * (top[1:] - bottom[:-1]) + 12 * penalty
        bands = [thickness[:-1] - 6 * penalty, diagonal, thickness[1:] - 6 * penalty]
        slopes[1:-1] = solve_banded((1, 1), bands, 6 * np.diff(values))
    means = values + penalty * np.diff(slopes)
    curvature = np.diff(slopes) / (2 * thickness)
    start = means - slopes[:-1] * thickness / 2 - curvature * thickness**2 / 3

    i = np.searchsorted(top, at, "right") - 1
    inside, beyond = np.minimum(at, bottom[i]) - top[i], np.maximum(at - bottom[i], 0)
    return start[i] + slopes[i] * inside + curvature[i] * inside**2 + slopes[i + 1] * beyond


def interval_means(at: Floats, values: Floats, depths: Floats) -> Floats:
    """The mean of the values in each interval; NaN where it has none."""
    edges = np.searchsorted(at, depths)
    return _ratio(np.diff(np.r_[0, values.cumsum()][edges]), np.diff(edges))


def weighted_means(horizons: Horizons, depths: Floats) -> Floats:
    """Each horizon counts by its thickness within the interval."""
    overlap = horizons.overlap(depths)
    return _ratio(overlap @ horizons.values, overlap.sum(axis=1))


def _ratio(total: Floats, weight: np.ndarray) -> Floats:
    return np.divide(total, weight, out=np.full(len(total), np.nan), where=weight > 0)
