"""Making the samples of a composition sum to 100."""

from dataclasses import replace

import numpy as np

from soilscape.core.data.tables import Note, rows_text
from soilscape.core.errors import InputError, counted, listing
from soilscape.core.joint.composition import TOTAL, TRACE, Kind
from soilscape.core.workflow.survey import Survey

FAR_OFF = 0.05
"""Sums further than this from the usual one are listed, since they may be typing errors."""


def closed(survey: Survey, kind: Kind, note: Note) -> Survey:
    parts, rows = survey.observed, survey.rows
    names = listing([target.name for target in survey.targets])
    if (negative := (parts < 0).any(axis=1)).any():
        raise InputError(f"A part of {names} is negative in {rows_text(rows[negative])}.", "composition")
    sums = parts.sum(axis=1)
    whole = sums > 0
    if not whole.any():
        raise InputError(f"No sample of '{survey.table.name}' has all of {names}.", "composition")
    if len(lacking := rows[~whole]):
        note(f"Left out {counted(len(lacking), 'sample')} without all of {names}: {rows_text(lacking)}.")
    if rescaled := int((np.abs(sums[whole] - TOTAL) > 1e-6).sum()):
        far = rows[whole & (np.abs(sums / np.median(sums[whole]) - 1) > FAR_OFF)]
        note(
            f"In {counted(rescaled, 'sample')}, {names} did not sum to 100 and were rescaled to it."
            + (f" The sum is over {FAR_OFF:.0%} off the usual one in {rows_text(far)}." if len(far) else "")
        )
    if kind == "log-ratio" and len(zeros := rows[whole & (parts == 0).any(axis=1)]):
        note(f"For the log-ratios, a part of 0 counts as {TRACE} % in {rows_text(zeros)}.")
    targets = tuple(t.model_copy(update={"units": "%", "bounds": (0.0, TOTAL)}) for t in survey.targets)
    return replace(survey, targets=targets, observed=TOTAL * parts / np.where(whole, sums, np.nan)[:, None])
