"""Dates as people give them, and as the ledger stores them: microseconds since 1970, in UTC."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta

Clock = Callable[[], datetime]
Moment = datetime | date
"""An instant, or a bare date, whose meaning depends on the argument that it is given for."""

NEVER = 2**62
DAY = 86_400_000_000

_ISO_SHAPE = re.compile(r"\d{4}-\d\d-\d\d([Tt ].{2,30})?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def system_clock() -> datetime:
    return datetime.now(UTC)


def parse_moment(value: object) -> Moment:
    """Read ISO 8601 only, since 01/02/2026 is a different day in Ankara and in Austin."""
    try:
        if isinstance(value, str):
            value = _from_iso(value.strip())
        if isinstance(value, datetime):
            return to_datetime(to_micros(value))
    except (ValueError, OverflowError):
        pass
    else:
        if isinstance(value, date):
            return value
    raise ValueError(
        f"{str(value)[:40]!r} is not a date; write it as 2026-11-01 or 2026-11-01T09:30:00+03:00"
    )


def _from_iso(text: str) -> Moment:
    # Python alone would read the Unix time 1701011200000 as a day in 1701.
    if not (shape := _ISO_SHAPE.fullmatch(text)):
        raise ValueError
    return datetime.fromisoformat(text.upper()) if shape[1] else date.fromisoformat(text)


def to_micros(moment: Moment) -> int:
    """A bare date is the start of its day, and a time without a zone is UTC."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time.min)
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return (moment - _EPOCH) // _MICROSECOND


EARLIEST, LATEST = to_micros(date.min), to_micros(date.max) + DAY - 1


def to_datetime(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def is_today(moment: Moment, now: int) -> bool:
    """Whether this is a bare date of today, in UTC or on this machine's calendar."""
    if isinstance(moment, datetime):
        return False
    instant = to_datetime(now)
    return moment in (instant.date(), instant.astimezone().date())


def start_of(moment: Moment, now: int) -> int:
    """When a fact dated `moment` starts to hold."""
    return now if is_today(moment, now) else to_micros(moment)


def end_of(moment: Moment, now: int) -> int:
    """The last instant that `moment` covers, so that a bare date includes its whole day."""
    if isinstance(moment, datetime):
        return to_micros(moment)
    return now if is_today(moment, now) else to_micros(moment) + DAY - 1
