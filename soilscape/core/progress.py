"""How far a job has come."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

type Listener = Callable[[float, str], None]
"""Receives the share of the whole job that is done, from 0 to 1, and the current step."""


@dataclass(frozen=True)
class Progress:
    """One stretch of a job. Each step counts from 0 to 1 without knowing its share of the whole."""

    listener: Listener | None = None
    start: float = 0.0
    end: float = 1.0

    def __call__(self, done: float, step: str) -> None:
        if self.listener:
            self.listener(self._at(done), step)

    def part(self, start: float, end: float) -> "Progress":
        return Progress(self.listener, self._at(start), self._at(end))

    def track[T](self, items: Iterable[T], total: int, step: str) -> Iterator[T]:
        self(0, step)
        for done, item in enumerate(items, 1):
            yield item
            self(done / total, step)

    def _at(self, done: float) -> float:
        return self.start + (self.end - self.start) * done
