"""A variogram from samples alone."""

from collections.abc import Sequence

import numpy as np

from soilscape.core.arrays import Floats
from soilscape.core.geostatistics.empirical import (
    DIRECTIONS,
    Empirical,
    empirical_variogram,
    even_edges,
    usual_cutoff,
)
from soilscape.core.geostatistics.fitting import LEAST_SILL, fit_variogram
from soilscape.core.geostatistics.sites import Sites
from soilscape.core.geostatistics.variogram import Family, Variogram


def automatic_variogram(
    xy: Floats,
    values: Floats,
    families: Sequence[Family] = (),
    *,
    smoothness: float = 1.5,
    cutoff: float | None = None,
    anisotropic: bool = False,
    robust: bool = False,
) -> tuple[Variogram, Empirical]:
    sites = Sites.of(xy)
    xy, values = sites.xy, sites.mean(values)
    empirical = empirical_variogram(
        xy,
        values,
        even_edges(cutoff or usual_cutoff(xy)),
        directions=DIRECTIONS if anisotropic else (),
        robust=robust,
        all_pairs_up_to=1000,
    )
    if len(empirical.distance) < 3:
        return Variogram(nugget=max(float(np.var(values)), LEAST_SILL)), empirical
    return fit_variogram(empirical, families or ["spherical"], smoothness), empirical
