"""How closely a target follows each covariate."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from soilscape.core.arrays import Floats
from soilscape.core.contracts.samples import Samples

type Measure = Literal["spearman", "rank_correlation_ratio", "cramers_v"]


@dataclass(frozen=True)
class Association:
    covariate: str
    measure: Measure
    """Spearman's correlation between values; Cramér's V between classes; and between one of each, the root
    of the share of the ranks' variance that the classes explain. Only the first has a sign."""
    value: float
    p: float
    """Two-sided, and as if the samples were independent."""


def associations(samples: Samples) -> list[Association]:
    """The strongest first. A covariate that is constant at the samples has NaN, and comes last."""
    found = []
    for covariate, values in zip(samples.covariates, samples.values.T, strict=True):
        measure: Measure
        if covariate.levels and samples.classes:
            measure, test, columns = "cramers_v", _cramers_v, (values, samples.target)
        elif covariate.levels or samples.classes:
            columns = (values, samples.target) if covariate.levels else (samples.target, values)
            measure, test = "rank_correlation_ratio", _correlation_ratio
        else:
            measure, test, columns = "spearman", _spearman, (values, samples.target)
        value, p = test(*columns) if np.ptp(values) else (np.nan, np.nan)
        found.append(Association(covariate.name, measure, float(value), float(p)))
    return sorted(found, key=lambda one: -np.nan_to_num(abs(one.value), nan=-1))


def _spearman(first: Floats, second: Floats) -> tuple[float, float]:
    from scipy.stats import spearmanr

    return spearmanr(first, second)


def _correlation_ratio(first: Floats, second: Floats) -> tuple[float, float]:
    """`first` holds the classes. Kruskal and Wallis's H is n - 1 times the share that they explain."""
    from scipy.stats import kruskal

    order = np.argsort(first)
    h, p = kruskal(*np.split(second[order], np.flatnonzero(np.diff(first[order])) + 1))
    return np.sqrt(max(h, 0) / (len(first) - 1)), p


def _cramers_v(first: Floats, second: Floats) -> tuple[float, float]:
    from scipy.stats.contingency import association, chi2_contingency, crosstab

    counts = crosstab(first, second).count
    return association(counts), chi2_contingency(counts, correction=False).pvalue
