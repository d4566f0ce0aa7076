"""Imported once by the process from which every job is forked, so that no job waits for it."""

import gc

from soilscape.service.instance import installed
from soilscape.service.jobs.inputs import declared_inputs

for process in installed().declarations("process").values():
    declared_inputs(process, installed())

# The collector would otherwise touch, and so copy, every page in every child.
gc.freeze()
