"""A method that waits at a gate whenever it predicts a tile of the map."""

import os
import time
from pathlib import Path
from uuid import uuid4

import soilscape

NEARLY_A_TILE = 60_000


class GatedModel(soilscape.WrappingModel):
    gate: str

    def predict(self, places):
        if len(places) > NEARLY_A_TILE:
            (Path(self.gate) / f"{os.getpid()}.{uuid4().hex}.tile").touch()
            while not (Path(self.gate) / "open").exists():
                time.sleep(0.05)
        return self.member.predict(places)


class Gated(soilscape.Method):
    name, needs_covariates, stored_as = "gated", False, GatedModel
    gate: str

    def fit(self, samples, context):
        return GatedModel(member=context.fit(context.method("idw", neighbors=4), samples), gate=self.gate)


@soilscape.hookimpl
def soilscape_methods():
    return [Gated]
