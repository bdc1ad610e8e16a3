"""The clock stands at 12:00 UTC on 31 December 2026."""

from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from memvec import InvalidInput
from tests.support import texts

LOS_ANGELES = "America/Los_Angeles"


@pytest.mark.parametrize(
    "zone", ["Europe/Istanbul", ZoneInfo("Europe/Istanbul"), "+03:00", timezone(timedelta(hours=3))]
)
def test_a_naive_time_is_in_the_callers_zone(store, zone):
    me = store.as_user("ayse", timezone=zone)
    memory = me.remember("standup", at="2026-12-31T15:00", expires_at="2027-01-02")

    assert memory.status == "current"
    assert memory.expires_at.isoformat() == "2027-01-02T00:00:00+03:00"
    times = [me.now(), memory.at, memory.recorded_at, me.audit()[0].at, me.stats().newest]
    times += [me.list()[0].at, me.recall("standup")[0].memory.at, me.history(memory.id)[0].at]
    assert {each.isoformat() for each in times} == {"2026-12-31T15:00:00+03:00"}


# On Windows, tzlocal remarks that the C library reads no such names.
@pytest.mark.filterwarnings("ignore:Timezone offset does not match")
@pytest.mark.parametrize("variable", ["Asia/Tokyo", ":Asia/Tokyo"])
def test_the_default_is_the_zone_of_the_callers_machine(store, monkeypatch, variable):
    monkeypatch.setenv("TZ", variable)
    assert store.as_user("ayse").now().isoformat() == "2026-12-31T21:00:00+09:00"


def test_an_evening_belongs_to_its_own_day_and_the_instant_does_not_move(store):
    there, here = (store.as_user("ayse", timezone=zone) for zone in (LOS_ANGELES, "UTC"))
    memory = there.remember("evening call", at="2026-03-10T18:30")
    day = {"since": "2026-03-10", "until": "2026-03-10"}

    assert texts(there.list(**day)) == texts(there.recall("call", **day)) == ["evening call"]
    assert texts(there.recall("call", as_of="2026-03-10")) == ["evening call"]
    assert here.list(**day) == here.recall("call", as_of="2026-03-10") == []
    assert here.get(memory.id).at == memory.at == datetime(2026, 3, 11, 1, 30, tzinfo=UTC)
    assert memory.at.date() == date(2026, 3, 10)


def test_today_and_yesterday_are_the_callers(store, clock):
    me = store.as_user("ayse", timezone="Pacific/Auckland")  # 01:00 on 1 January
    me.remember("Soup was served", key="menu", at="2026-12-30T00:00")
    me.remember("Fish was served", key="menu", at="2026-12-31T00:00")
    assert me.remember("Rice was served", key="menu", at="2027-01-01").at == clock.now
    assert me.recall("What was served yesterday?")[0].text == "Fish was served"


def test_a_day_of_25_hours_is_whole_and_in_order(store):
    me = store.as_user("ayse", timezone=LOS_ANGELES)
    times = ["2026-11-01T01:50-07:00", "2026-11-01T01:10-08:00", "2026-11-01T23:59"]
    first, second, _ = (me.remember(at, at=at) for at in times)
    assert first.at < second.at
    assert texts(me.list(since="2026-11-01", until="2026-11-01", oldest_first=True)) == times


@pytest.mark.parametrize("zone", [LOS_ANGELES, "Europe/Istanbul"])
def test_the_ends_of_the_calendar_and_old_offsets_survive(store, zone):
    me = store.as_user("ayse", timezone=zone)
    me.remember("always", at="0001-01-01", expires_at="9999-12-31T23:59:59")
    assert me.remember("long ago", at="1850-05-01").at.date() == date(1850, 5, 1)
    assert texts(me.list(until="9999-12-31")) == ["long ago", "always"]


@pytest.mark.parametrize("zone", ["Istanbul", "", "Europe", "../UTC", "+25:00", 3])
def test_an_unknown_zone_is_refused(store, zone):
    with pytest.raises(InvalidInput, match="not a time zone"):
        store.as_user("ayse", timezone=zone)
