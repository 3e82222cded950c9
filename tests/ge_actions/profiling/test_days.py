from datetime import date, timedelta

import pandas as pd
import pytest

from ge_actions import CannotProfile
from ge_actions.profiling.measuring import measure
from tests.ge_actions.profiling.engines import FIRST_DAY, batches, rows_by_day, today


def frame(*days):
    return pd.DataFrame({"day": days})


def notices(source, **options):
    return " ".join(measure(source, "orders", by="day", **options).notices)


def test_text_is_read_as_people_write_dates_and_a_day_is_one_batch_however_it_is_spelled(engine):
    ninth = ["2026-03-09", "2026-03-09 23:59:59.5", "2026-03-10T01:00:00+02:00", "9 Mar 2026", "09.03.2026 8:15"]
    tenth = ["2026-03-09T20:00-05", "2026-03-10T00:00:00Z", "Mon, 09 Mar 2026 23:00:00 -0500", "March 10, 2026 1:00 PM"]
    rows = [(day, 7) for day in (*ninth, *tenth, "2026-02-30T10:00:00+01:00", None)]
    source = engine.create({"day": "varchar", "x": "integer"}, rows)
    first, second = batches(source, by="day")
    assert (first["rows"], second["rows"], first["columns"][1]["metrics"]["distinct_share"]) == (5, 4, 1 / 5)
    assert "Left out 2 rows whose 'day' is empty or not a date." in notices(source)


def test_integers_are_dates_if_they_spell_them(engine):
    source = engine.create({"day": "integer", "id": "integer"}, [(20260131, 1), (20260201, 2), (20260201, 3), (0, 4)])
    assert rows_by_day(source) == {"2026-01-31": 1, "2026-02-01": 2}
    with pytest.raises(CannotProfile, match=r"column 'id' of .* holds no dates"):
        batches(source, by="id")


def test_a_zoned_time_belongs_to_its_day_in_utc_and_since_leaves_out_earlier_days(database, monkeypatch):
    monkeypatch.setenv("PGTZ", "America/Los_Angeles")
    times = ["2026-03-09 23:30:00+00:00", "2026-03-09 23:30:00-01:00", "2026-03-11 00:30:00+01:00", "infinity"]
    source = database.create({"day": "timestamptz"}, [(time,) for time in times])
    assert rows_by_day(source) == {"2026-03-09": 1, "2026-03-10": 2}
    assert rows_by_day(source, since=date(2026, 3, 10)) == {"2026-03-10": 2}


@pytest.mark.parametrize("values", [["Köln", "Bonn"], [True, False], [None, None], ["12:00"], ["a", "b", "2026-03-09"]])
def test_a_column_without_dates_is_named(values):
    with pytest.raises(CannotProfile, match="column 'day' of the DataFrame holds no dates"):
        rows_by_day(frame(*values))


def test_a_column_of_many_other_values_is_named():
    with pytest.raises(CannotProfile, match="holds no dates"):
        rows_by_day(frame(*(f"customer {number}" for number in range(600))))


def test_the_order_of_day_and_month_is_never_guessed():
    with pytest.raises(CannotProfile, match="'day' can be read day first or month first"):
        rows_by_day(frame("01/02/2026"))
    assert rows_by_day(frame("01/02/2026"), day_first=False) == {"2026-01-02": 1}
    assert rows_by_day(frame("12/02/2026", "13/02/2026")) == {"2026-02-12": 1, "2026-02-13": 1}


@pytest.mark.parametrize(
    ("days", "empty"),
    [
        ("03-09 03-10 03-13", "03-11 03-12"),
        ("03-02 03-09 03-23 03-30", "03-16"),
        ("01-01 02-01 04-01 05-01", "03-01"),
        ("01-31 03-31 04-30 05-31", "02-28"),
        ("01-05 01-16 02-03 02-20", ""),
        ("01-01 01-02 06-01 06-02", ""),
    ],
)
def test_a_day_week_or_month_that_is_missing_is_a_batch_of_no_rows(days, empty):
    found = rows_by_day(frame(*(f"2026-{day}" for day in days.split())))
    assert [day[5:] for day, rows in found.items() if not rows] == empty.split()


def test_dates_that_stand_for_unknown_are_left_out_and_counted():
    source = frame(date(1900, 1, 1), date(1970, 1, 1), FIRST_DAY, date(9999, 12, 31))
    assert rows_by_day(source) == {"2026-03-09": 1}
    assert "1 row whose 'day' is in the future. Left out 2 rows whose 'day' is over a year before" in notices(source)
    assert "The newest day in 'day' is 2026-03-09" in notices(source)


def test_today_counts_as_a_date_but_not_while_its_hours_are_coming_in(engine):
    days = [today() - timedelta(days=2), today()]
    source = engine.create({"day": "date", "at": "timestamp"}, [(day, f"{day} 00:00:01") for day in days])
    assert list(rows_by_day(source).values()) == list(rows_by_day(source, "at", with_today=True).values()) == [1, 0, 1]
    assert list(rows_by_day(source, "at").values()) == [1, 0]


def test_a_table_with_no_finished_day_says_why():
    with pytest.raises(CannotProfile, match=r"no rows on a finished day of 'day'.*--with-today"):
        rows_by_day(frame(f"{today()} 00:00:01"))
