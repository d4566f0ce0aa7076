"""Tests of whether competitors differ. A table has a row for each competitor and a column for each split.

Results for pairs are square matrices, in which entry i, j is about row i minus row j.
"""

from dataclasses import dataclass
from string import ascii_letters

import numpy as np
from scipy import special

from soilscape.core.arrays import Floats

ALPHA = 0.05


@dataclass(frozen=True)
class Pairs:
    difference: Floats
    statistic: Floats
    p: Floats
    """Two-sided, and adjusted for the number of pairs."""
    margin: Floats | None = None
    """Half the width of the difference's 95 % confidence interval."""


def corrected_paired(losses: Floats, held_ratio: float) -> Pairs:
    """The paired t test for resampled splits (Nadeau and Bengio 2003), with Holm's adjustment.

    Splits share samples, so the variance of a mean difference is (1 / splits + held_ratio) s², where
    `held_ratio` is held-out over training samples. More repeats then cannot make a small gap significant.
    """
    splits = losses.shape[1]
    variances = np.array([(row - losses).var(axis=1, ddof=1) for row in losses])
    difference, error = _differences(losses), np.sqrt((1 / splits + held_ratio) * variances)
    t = _ratio(difference, error)
    p = holm(2 * special.stdtr(splits - 1, -np.abs(t)))
    return Pairs(difference, t, p, special.stdtrit(splits - 1, 1 - ALPHA / 2) * error)


def kruskal_dunn(scores: Floats) -> tuple[dict[str, float], Pairs]:
    """The test of Kruskal and Wallis, and Dunn's (1964) for pairs with Holm's adjustment."""
    from scipy.stats import rankdata

    competitors, splits = scores.shape
    ranks = rankdata(scores).reshape(scores.shape)
    variance = ranks.var(ddof=1)
    h = float(_ratio(splits * competitors * ranks.mean(axis=1).var(), variance))
    z = _ratio(_differences(ranks), np.sqrt(2 * variance / splits))
    overall = {"h": h, "df": competitors - 1, "p": special.chdtrc(competitors - 1, h)}
    return overall, Pairs(_differences(ranks), z, holm(2 * special.ndtr(-np.abs(z))))


def anova_tukey(scores: Floats) -> tuple[dict[str, float], Pairs]:
    """One-way analysis of variance, and Tukey's honestly significant differences."""
    from scipy.stats import studentized_range

    competitors, splits = scores.shape
    free, within = competitors * (splits - 1), scores.var(axis=1, ddof=1).mean()
    f = float(_ratio(splits * scores.mean(axis=1).var(ddof=1), within))
    overall = {"f": f, "df": competitors - 1, "df_within": free, "p": special.fdtrc(competitors - 1, free, f)}
    error = np.sqrt(within / splits)
    q, ranges = _ratio(_differences(scores), error), studentized_range(competitors, free)
    p = _mirrored(ranges.sf(np.abs(q[np.triu_indices(competitors, 1)])), competitors)
    return overall, Pairs(_differences(scores), q, p, np.full(p.shape, ranges.ppf(1 - ALPHA) * error))


def holm(p: Floats) -> Floats:
    """Holm's (1979) adjustment over all pairs."""
    single = p[np.triu_indices(len(p), 1)]
    order = np.argsort(single)
    adjusted = np.maximum.accumulate(single[order] * np.arange(len(single), 0, -1)).clip(max=1)
    return _mirrored(adjusted[np.argsort(order)], len(p))


def letters(pairs: Pairs, sign: int = 1) -> list[str]:
    """Competitors that share a letter do not differ. "a" goes to the lowest, or with `sign` -1 the highest.

    This holds for Dunn's and Tukey's tests, in which a wider gap is never less significant.
    """
    order = np.argsort(sign * pairs.difference[:, 0], kind="stable")
    marks, reached, unused = [""] * len(order), 0, iter(ascii_letters)
    for start, first in enumerate(order):
        end = start + int((pairs.p[first, order[start:]] >= ALPHA).sum())
        if end > reached:
            reached, letter = end, next(unused)
            for index in order[start:end]:
                marks[index] += letter
    return marks


def _differences(table: Floats) -> Floats:
    return np.subtract.outer(*[table.mean(axis=1)] * 2)


def _ratio(effect: Floats | float, noise: Floats | float) -> Floats:
    """No effect is no evidence, even where there is no noise."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(effect == 0, 0, np.divide(effect, noise))


def _mirrored(upper: Floats, size: int) -> Floats:
    matrix = np.ones((size, size))
    matrix[np.triu_indices(size, 1)] = upper
    return np.minimum(matrix, matrix.T)
