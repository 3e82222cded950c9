import pytest

from qss.model.profiles import Band, Outlier
from qss.monitors.wording import describe


@pytest.mark.parametrize(
    ("measure", "value", "band", "words"),
    [
        (("rows", None), 4210, (9000, 11500), "rows: 4,210, where Tuesdays have 9,000 to 11,500"),
        (("rows", None), 0, (1, 2**63), "rows: 0, where Tuesdays have 1 or more"),
        (("null_share", "a"), 0.15, (0, 0.05), "null_share of a: 15%, where Tuesdays have 0% to 5%"),
        (("null_share", "a"), 1, (0, 0.9999), "null_share of a: 100%, where Tuesdays have 0% to 99.99%"),
        (("level", "a"), 4321.5, (0.01234, 56.78), "level of a: 4,322, where Tuesdays have 0.0123 to 56.8"),
        (("duration", None), 3600, (0, 900), "duration: 3,600 s, where Tuesdays have 0 s to 900 s"),
    ],
)
def test_a_value_is_told_with_its_band_in_as_few_digits_as_set_them_apart(measure, value, band, words):
    outlier = Outlier(*measure, value, {"high": Band(7, 8), "medium": Band(*band)}, "Tuesdays")
    assert describe(outlier, "medium") == words


def test_a_change_of_schema_is_told_by_its_note():
    assert describe(Outlier("schema", "a", 0, {"high": Band(1, 1)}, "was added"), "high") == "schema of a: was added"
