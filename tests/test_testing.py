"""The contract suite catches the faults it is there for."""

import numpy as np
import pytest

import soilscape
from soilscape import testing


class Faulty(soilscape.Method):
    """Predicts from the relief, with one fault."""

    name = "faulty"
    fault: str
    """What is wrong."""

    def fit(self, samples, context):
        if self.fault == "changes its samples":
            samples.values[:, 0] += 1
        return FaultyModel(self.fault, np.random.default_rng().normal() if self.fault == "unseeded" else 0)


class FaultyModel(soilscape.Model):
    def __init__(self, fault, offset):
        self.fault, self.offset = fault, offset

    def predict(self, places):
        relief = places.values[:, 1]
        mean = 21 + 4 * (relief - relief.mean() * (self.fault == "centres each tile")) + self.offset
        return soilscape.Prediction(
            mean * (self.fault != "useless"), -np.ones(len(mean)) if self.fault == "negative sd" else None
        )


class Plugin:
    @soilscape.hookimpl
    def soilscape_methods(self):
        return [Faulty]


@pytest.fixture
def faulty():
    registry = soilscape.Registry()
    registry.register(Plugin())
    return registry


@pytest.mark.parametrize(
    ("fault", "check"),
    [
        ("useless", testing.beats_the_baseline),
        ("negative sd", testing.gives_a_sound_distribution),
        ("centres each tile", testing.ignores_the_tiling),
        ("unseeded", testing.ignores_the_thread_count),
        ("unseeded", testing.survives_storage),
        ("changes its samples", testing.leaves_its_inputs_alone),
    ],
)
def test_a_fault_is_caught(faulty, fault, check):
    check(Faulty(fault="none"), faulty)
    with pytest.raises(AssertionError):
        check(Faulty(fault=fault), faulty)
