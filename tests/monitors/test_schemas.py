import pytest

from tests.monitors.series import DAY, MONDAY, batch, judged


def changes(*schemas):
    judgements = judged(batch(MONDAY + at * DAY, schema=schema) for at, schema in enumerate(schemas))
    return [[(found.column, found.note, "medium" in found.bands) for found in each.outliers] for each in judgements[1:]]


def test_a_removed_column_or_a_changed_type_is_unusual_once_and_an_added_column_only_at_high():
    after = {"b": "text", "c": "int"}
    assert changes({"a": "int", "b": "int"}, None, after, after) == [
        [],
        [("a", "was removed", True), ("b", "changed from int to text", True), ("c", "was added", False)],
        [],
    ]


def test_one_earlier_schema_ends_the_warm_up():
    judgements = judged(batch(MONDAY + at * DAY, schema={"a": "int"}) for at in range(2))
    assert [judgement.learning for judgement in judgements] == [True, False]


@pytest.mark.parametrize(
    ("old", "new"),
    [("int", "BIGINT"), ("varchar(10)", "STRING"), ("numeric(10, 2)", "double precision"), ("", "int"), ("int", "")],
)
def test_another_spelling_of_a_name_or_type_is_no_change(old, new):
    assert changes({"amount": old}, {"AMOUNT": new}) == [[]]


def test_integers_that_become_fractions_are_unusual_only_at_high():
    assert changes({"a": "int"}, {"a": "double"}) == [[("a", "changed from int to double", False)]]


def test_a_type_is_remembered_while_it_is_unknown():
    assert changes({"a": "int"}, {"a": ""}, {"a": ""}, {"a": "text"})[-1] == [("a", "changed from int to text", True)]


def test_the_guessed_type_of_a_column_without_values_is_no_change():
    days = [("int", 0), ("varchar", 1), ("int", 0)]
    profiles = [
        batch(MONDAY + at * DAY, 9, {"a": kind}, a={"null_share": nulls}) for at, (kind, nulls) in enumerate(days)
    ]
    assert [judgement.outliers for judgement in judged(profiles)] == [[], [], []]


def test_a_type_that_is_put_back_raises_no_second_alarm_but_the_same_fault_again_does():
    found = changes(*({"a": kind} for kind in ("int", "text", "text", "int", "text")))
    assert [[is_alarm for *_, is_alarm in each] for each in found] == [[True], [], [False], [True]]
