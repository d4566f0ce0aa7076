"""Callbacks that are still to be sent. Each is written in the transaction of the event that it reports."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection, Engine, delete, insert, select, update

from soilscape.service.store.jobs import JobRecord
from soilscape.service.store.tables import callbacks


@dataclass(frozen=True)
class Callback:
    number: int
    job: str
    event: str
    url: str
    attempts: int
    due: float


def announce(connection: Connection, job: JobRecord, event: str) -> None:
    """`event` is a key of the request's `subscriber`, such as successUri."""
    if url := job.delivery["subscriber"].get(event):
        connection.execute(
            insert(callbacks).values(job=job.id, event=event, url=url, attempts=0, due=time.time())
        )


@dataclass(frozen=True)
class Callbacks:
    engine: Engine

    def claim(self, most: int, seconds: float) -> list[Callback]:
        """Some that are due. Other workers leave them alone for `seconds`."""
        due = callbacks.c.due <= time.time()
        first = select(callbacks.c.number).where(due).order_by("attempts", "number").limit(most)
        with self.engine.begin() as connection:
            if not (numbers := connection.scalars(first).all()):
                return []
            taken = update(callbacks).where(callbacks.c.number.in_(numbers), due)
            taken = taken.values(due=time.time() + seconds, attempts=callbacks.c.attempts + 1)
            return [Callback(**row._asdict()) for row in connection.execute(taken.returning(callbacks))]

    def postpone(self, callback: Callback, seconds: float) -> None:
        with self.engine.begin() as connection:
            connection.execute(
                update(callbacks).filter_by(number=callback.number).values(due=time.time() + seconds)
            )

    def forget(self, callback: Callback) -> None:
        with self.engine.begin() as connection:
            connection.execute(delete(callbacks).filter_by(number=callback.number))
