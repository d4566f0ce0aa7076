"""Regularised gradient boosting (Chen and Guestrin 2016)."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import Field

from soilscape import Method, Samples, hookimpl
from soilscape.core.trees.boosting import BoostingMethod, Response
from soilscape.core.trees.features import Matrix
from soilscape.core.trees.flat import Tree


class XGBoost(BoostingMethod):
    """XGBoost, for values or classes: gradient boosting that holds back leaves with few samples."""

    name = "xgboost"

    leaf_weight: float = Field(1.0, ge=0, le=1e6)
    """The least weight in a leaf (min_child_weight). A sample weighs 1, or for classes at most 0.5."""
    penalty: float = Field(1.0, ge=0, le=1e6)
    """Shrinks each leaf as if it held this much more weight, with no error (lambda)."""

    def space(self, samples: Samples) -> Mapping[str, Sequence[Any]]:
        return {**super().space(samples), "leaf_weight": [1.0, 3.0, 10.0], "penalty": [1.0, 5.0, 20.0]}

    def grow(self, matrix: Matrix, response: Response, seed: int) -> Any:
        import xgboost

        settings: dict[str, Any] = {
            "eta": self.learning_rate,
            "max_depth": self.depth,
            "subsample": self.sample_share,
            "colsample_bynode": self.covariate_share,
            "min_child_weight": self.leaf_weight,
            "lambda": self.penalty,
            "seed": seed,
            # Folds fill the cores, and sums split over threads could round differently.
            "nthread": 1,
        }
        start = np.zeros(1)
        if response.classes:
            settings |= {"objective": "multi:softprob", "num_class": response.classes}
            start = response.start[response.present]
        margin = np.tile(start, (len(matrix), 1))
        table = xgboost.DMatrix(matrix, response.target, base_margin=margin, nthread=1)
        return xgboost.train(settings, table, self.rounds(response.classes))

    def read(self, grown: Any) -> Iterator[Tree]:
        model = json.loads(grown.save_raw("json"))["learner"]["gradient_booster"]["model"]
        for tree, column in zip(model["trees"], model["tree_info"], strict=True):
            # One array holds both leaf values and thresholds, and a place goes left only if it is below.
            numbers = np.array(tree["split_conditions"], np.float32)
            yield Tree(
                left=np.array(tree["left_children"]),
                right=np.array(tree["right_children"]),
                feature=np.array(tree["split_indices"]),
                threshold=np.nextafter(numbers, -np.inf).astype(np.float64),
                amounts=numbers[:, None].astype(np.float64),
                columns=np.array([column]),
            )


@hookimpl
def soilscape_methods() -> list[type[Method]]:
    return [XGBoost]
