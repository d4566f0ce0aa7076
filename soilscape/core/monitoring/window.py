"""The stretch of time whose observations are mapped."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, ValidatorFunctionWrapHandler, WrapValidator

from soilscape.core.errors import InputError

LONGEST = timedelta(days=36_525)


def _duration(given: Any, read: ValidatorFunctionWrapHandler) -> timedelta:
    try:
        # A form's text box gives seconds as text.
        duration = read(float(given) if isinstance(given, str) and given.isdecimal() else given)
    except ValueError:
        raise InputError("Give an ISO 8601 duration such as PT15M, PT6H or P7D, or seconds.") from None
    if not timedelta(0) < duration <= LONGEST:
        raise InputError("This must be above zero and at most 100 years.")
    return duration


def _in_utc(moment: datetime) -> datetime:
    if not 1000 <= moment.year <= 9000:
        raise InputError("The year must lie between 1000 and 9000.")
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)


Duration = Annotated[timedelta, WrapValidator(_duration)]
Moment = Annotated[datetime, AfterValidator(_in_utc)]
"""A time with no zone is in UTC."""


def text_of(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")


def period_of(given: Any) -> tuple[datetime, datetime] | None:
    """The start and end of an ISO 8601 time or start/end, if `given` is one."""
    if not isinstance(given, str):
        return None
    start, _, end = given.partition("/")
    try:
        return _in_utc(datetime.fromisoformat(start)), _in_utc(datetime.fromisoformat(end or start))
    except ValueError:
        return None


@dataclass(frozen=True)
class Window:
    """Both ends belong to it. Either may be open."""

    start: datetime | None
    end: datetime | None

    def __bool__(self) -> bool:
        return bool(self.start or self.end)

    def holds(self, start: datetime, end: datetime) -> bool:
        return (self.start or start) <= start and end <= (self.end or end)

    def __str__(self) -> str:
        ends = (("from", self.start), ("up to", self.end))
        return " ".join(f"{word} {text_of(moment)}" for word, moment in ends if moment) or "of any time"
