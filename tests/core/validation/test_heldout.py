from dataclasses import dataclass, field

import pytest

from soilscape import Job
from soilscape.core.contracts.parameters import Scope, parse
from soilscape.core.data.files import File
from soilscape.core.execution import execute


@dataclass
class Recording:
    """An engine of any size whose job has one thread of its own, as on a cluster."""

    slots: int
    threads: int = 1
    batches: list = field(default_factory=list)

    def map(self, task, items):
        self.batches.append(batch := list(items))
        return map(task, batch)


@pytest.mark.parametrize(("slots", "tasks"), [(1, 5), (2, 6), (5, 5), (16, 6)])
def test_the_final_fit_joins_five_folds_where_the_engine_has_room(registry, meuse, tmp_path, slots, tasks):
    inputs = {"points": meuse / "points.csv", "at": meuse / "points.csv", "target": "zinc", "method": "idw"}
    process = parse(registry.process("interpolate"), inputs | {"crs": "local"}, Scope(registry, File.at))
    execute(process, Job(tmp_path, registry, engine := Recording(slots)))
    assert len(engine.batches[0]) == tasks
