"""Imported once by the process from which every job is forked, so that no job waits for it."""

import gc

from soilscape.service.instance import installed

for offers in installed().offers.values():
    for offer in offers.values():
        offer.declaration.model_rebuild(raise_errors=False)

# The collector would otherwise touch, and so copy, every page in every child.
gc.freeze()
