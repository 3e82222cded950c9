"""What the ready-made gates must find in any store. Each takes `load`, which puts a pandas DataFrame there."""

from datetime import date, datetime
from decimal import Decimal

import pandas as pd

from ge_actions import gates

BY_MONTH = {"column": "amount", "by": ["entity"], "date_column": "day", "as_of": "2026-05-15"}


def ledger(text):
    """`DE 1 10` is 10 booked for DE in January 2026."""
    rows = [line.split() for line in text.split(",")]
    rows = [(entity, date(2026, int(month), 9), float(amount)) for entity, month, amount in rows]
    return pd.DataFrame(rows, columns=["entity", "day", "amount"])


def problems(data, *expectations):
    outcomes = gates.check(data, expectations).results
    assert [one.exception_info for one in outcomes if not one.result] == []
    return sorted(problem for one in outcomes for problem in one.result.get("details", {}).get("problems", ()))


def reference_totals_are_exact_and_name_the_groups(load):
    ours = ledger("DE 1 0.1, DE 1 0.2, FR 1 1100, FR 2 1100.01, IT 1 10001000, IT 2 10001001, US 1 5")
    ours.loc[len(ours)] = ["DE", date(2023, 12, 31), 7.0]
    ours["day"] = pd.to_datetime(ours["day"]) + pd.Timedelta(hours=12)
    theirs = pd.DataFrame(
        [("DE", "Jan 2026", "0,30"), *(("FR", f"2026-0{n}", "1.000,00") for n in (1, 2))]
        + [("IT", f"0{n}/2026", "10000000") for n in (1, 2)],
        columns=["Entity", "month", "amount"],
    )
    terms = {"reference": theirs, "reference_columns": {"day": "month"}, "years": 2, **BY_MONTH}
    data = load(ours)
    assert problems(data, gates.ExpectTableTotalsToMatchReference(absolute=100, percent=Decimal("0.01"), **terms)) == [
        "FR, 2026-02: 1100.01 here, and 1000 in the reference",
        "IT, 2026-02: 10001001 here, and 10000000 in the reference",
        "US, 2026-01: 5 here, and nothing in the reference",
    ]
    assert [line[:2] for line in problems(data, gates.ExpectTableTotalsToMatchReference(**terms))][:1] == ["FR"]


def against_the_last_good_load(load):
    last = ledger("DE 1 10, DE 2 10, DE 3 5, FR 1 10, FR 3 10, IT 1 10")
    new = load(ledger("DE 1 11, DE 2 10, DE 3 10, DE 4 30, DE 5 1, FR 1 10, FR 3 10, FR 5 10, IT 1 10"))
    assert problems(new, *gates.against_last_good_load(load(last), **BY_MONTH)) == [
        "DE, 2026-01: 11 here, and 10 in the last good load",
        "DE, 2026-04: 30 here, and 10 in the period before",
        "FR, 2026-04: has no rows",
    ]


def business_rules(load):
    data = ledger("DE 1 10, DE 2 30, FR 1 10, IT 1 nan")
    rule = gates.ExpectTableMetricByGroupToBeBetween
    assert problems(
        load(data),
        rule(metric="mean", column="amount", by=["entity"], max_value=20, thresholds={"FR": [11, None], "US": [0, 1]}),
        rule(max_value=3),
    ) == ["FR: mean 10 is below 11", "IT: has no mean", "US: has no mean", "all rows: count 4 is above 3"]


def types_and_quarantine(load):
    data = load(pd.DataFrame({"id": ["1", "1", "2", "2", None, "x"], "Odd Name": ["a", "a", "b", "c", "d", None]}))
    assert problems(data, gates.ExpectColumnValuesToConvert(column="id", to="integer")) == [
        "'x' is not a valid integer"
    ]
    assert gates.screen(data, ["id"]).counts == gates.Counts(6, passed=2, collapsed=1, quarantined=3)
    assert gates.screen(data, ["id"], mark=True).counts == gates.Counts(6, 5, 1, 0, marked=3)
    assert gates.screen(data).counts == gates.Counts(6, 5, 1, 0)


def reconciliation_at_three_depths(load):
    big = 2**60
    sent = pd.DataFrame(
        [
            (str(big + n), region, amount, "05.01.2026")
            for n, (region, amount) in enumerate(zip("aabbb", ["1,50", None, "3", "4", "5"], strict=True))
        ],
        columns=["id", "region", "amount", "day"],
    )
    rows = [(0, "a", 1.5), (1, "a", None), (2, "b", 3.1), (3, "b", 4.0), (3, "b", 4.0), (9, "c", 1.0)]
    held = pd.DataFrame([(big + n, *rest, datetime(2026, 1, 5)) for n, *rest in rows], columns=sent.columns)  # noqa: DTZ001
    data = load(held)
    total, groups, records = (
        gates.reconcile(sent, data, **depth)
        for depth in ({}, {"by": ["region"]}, {"key": ["id"], "types": {"day": "date"}})
    )
    assert (total.checked, total.counts, groups.counts) == (6, {"unexpected": 1}, {"unexpected": 1})
    assert records.counts == {"altered": 1, "duplicated": 1, "missing": 1, "unexpected": 1}
    assert (records.error_rate, list(records.to_send_again["id"])) == (4 / 7, [str(big + 2), str(big + 4)])


CASES = [
    reference_totals_are_exact_and_name_the_groups,
    against_the_last_good_load,
    business_rules,
    types_and_quarantine,
    reconciliation_at_three_depths,
]
