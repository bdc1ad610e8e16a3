"""Dates as people give them, and as the ledger stores them: microseconds since 1970, in UTC."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache

from memvec.records.zones import machine_zone

Clock = Callable[[], datetime]
Moment = datetime | date
"""A time, or a bare date. Without a zone of its own it is in the caller's."""

NEVER = 2**62
DAY = 86_400_000_000
DEFAULT_TTL = 30 * DAY
"""How long a session may lie unused."""

_ISO_SHAPE = re.compile(r"\d{4}-\d\d-\d\d([Tt ].{2,30})?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_MINUTE = timedelta(minutes=1)
EARLIEST, LATEST = (
    (each.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND
    for each in (datetime.min, datetime.max)  # noqa: DTZ901
)


def system_clock() -> datetime:
    return datetime.now(UTC)


def parse_moment(value: object) -> Moment:
    """Read ISO 8601 only, since 01/02/2026 is a different day in Ankara and in Austin."""
    try:
        if isinstance(value, str):
            value = _from_iso(value.strip())
        if isinstance(value, datetime) and value.tzinfo:
            return value.astimezone(UTC)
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


def to_micros(moment: Moment, zone: tzinfo | None = None) -> int:
    """A bare date is the start of its day. `zone` defaults to the machine's."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time.min)
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone or machine_zone())
    return min(max((moment - _EPOCH) // _MICROSECOND, EARLIEST), LATEST)


def to_span(span: timedelta) -> int:
    return span // _MICROSECOND


def to_datetime(micros: int, zone: tzinfo = UTC) -> datetime:
    """The local time, with a fixed offset.

    Two times that share a `ZoneInfo` compare by the wall clock, which repeats an hour each autumn.
    """
    instant = _EPOCH + timedelta(0, 0, micros)
    try:
        return instant.astimezone(_fixed_zone(instant.astimezone(zone).utcoffset() or timedelta()))
    except OverflowError:  # On the calendar's first or last day.
        return instant


@lru_cache(maxsize=256)
def _fixed_zone(offset: timedelta) -> timezone:
    """Some offsets before 1972 have seconds, which ISO 8601 cannot carry."""
    return timezone(-(-offset // _MINUTE) * _MINUTE)


def optional_datetime(micros: int, zone: tzinfo = UTC) -> datetime | None:
    return None if micros == NEVER else to_datetime(micros, zone)


def is_today(moment: Moment, now: int, zone: tzinfo) -> bool:
    """Whether this is today's bare date."""
    return not isinstance(moment, datetime) and moment == to_datetime(now, zone).date()


def start_of(moment: Moment, now: int, zone: tzinfo) -> int:
    """When a fact dated `moment` starts to hold."""
    return now if is_today(moment, now, zone) else to_micros(moment, zone)


def end_of(moment: Moment, now: int, zone: tzinfo) -> int:
    """The last instant that `moment` covers, so that a bare date includes its whole day."""
    if isinstance(moment, datetime):
        return to_micros(moment, zone)
    if is_today(moment, now, zone):
        return now
    return to_micros(datetime.combine(moment, time.max.replace(fold=1)), zone)
