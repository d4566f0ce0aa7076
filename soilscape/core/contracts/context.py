"""What `fit` may use besides its samples."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from soilscape.core.arrays import Ints
from soilscape.core.contracts.fitted import Fitted
from soilscape.core.contracts.method import Method, Model
from soilscape.core.contracts.prediction import Prediction
from soilscape.core.contracts.samples import Samples
from soilscape.core.errors import PluginError
from soilscape.core.progress import Progress
from soilscape.core.validation.cache import FitCache
from soilscape.core.validation.inner import inner_folds

if TYPE_CHECKING:
    from soilscape.core.contracts.registry import Registry


@dataclass(frozen=True)
class Context:
    registry: "Registry"
    seed: int = 0
    """The same for every fit of a job, so that equal training sets give equal models."""
    threads: int = 1
    progress: Progress = field(default_factory=Progress)
    cache: FitCache = field(default_factory=FitCache)

    def method(self, name: str, **parameters: Any) -> Method:
        """Another method, by name."""
        return self.registry.method({"name": name, **parameters})

    def fit(self, method: Method, samples: Samples) -> Fitted:
        """Fit a method, or reuse its earlier fit to the same samples."""
        key = (method.model_dump_json(), self.seed, samples.fingerprint())
        return self.cache.get(key, lambda: self._fit(method, samples))

    def folds(self, samples: Samples) -> Ints:
        """An inner fold, counted from 0, for each sample. They follow the job's validation scheme."""
        return inner_folds(samples, self.seed)

    def held_out(self, method: Method, samples: Samples) -> Prediction:
        """Each sample as predicted by a model that was fitted without its inner fold."""
        folds = self.folds(samples)
        parts = [
            self.fit(method, samples.take(folds != fold)).predict(samples.places.take(folds == fold))
            for fold in range(folds.max() + 1)
        ]
        return Prediction.of_folds(parts, folds)

    def _fit(self, method: Method, samples: Samples) -> Fitted:
        model = method.fit(samples, self)
        if not isinstance(model, method.stored_as or Model):
            raise PluginError(
                f"'{method.name}' must return a {(method.stored_as or Model).__name__} from fit."
            )
        return Fitted(method, model, len(samples.classes), None if method.stored_as else samples)
