"""Which dataset `qss why` blames, on what evidence."""

from datetime import timedelta

import pytest

from qss.causes.lists import listed
from qss.causes.symptoms import kind_of
from qss.documents import operations as op
from qss.model.errors import NotFound
from qss.model.records import Check
from tests.batches import batch, profile, teach
from tests.causes.pipeline import JOBS, Pipeline, check, full, mart, not_null, short
from tests.world import qss, qss_json

NULLS = {"c.mart": mart(nulls="failed")}
OUT_OF_RANGE = {"c.mart": mart(in_range="failed")}


def test_the_cause_is_the_furthest_dataset_with_evidence_against_it(world):
    pipeline = Pipeline(world, profiled=["z.landing", "a.raw", "b.stg"])
    answer = pipeline.night(NULLS, {"a.raw": {"x": 0.15}, "b.stg": {"x": 0.15}}).why()
    (cause,) = answer.causes
    assert (cause.dataset, cause.columns, cause.certainty) == (full("a.raw"), ["x"], "likely")
    assert cause.evidence == [
        f"`amount` is derived from `x` in {full('a.raw')}, through {full('b.stg')} and {full('b.int')}.",
        f"On {full('a.raw')}, 15% of `x` was null at 2026-01-07 06:02 UTC, and none before.",
        f"It shows in {full('b.stg')} too.",
        f"Its input {full('z.landing')} is cleared: `x` had no nulls at 2026-01-07 06:01 UTC.",
    ]
    assert short(answer.suspects) == ["b.int", "b.stg", "d.beside", "d.reads_x"]
    assert (answer.symptoms, answer.notices) == (["not_null amount failed"], [])


def test_failing_that_it_is_the_first_below_the_last_that_is_cleared(world):
    answer = Pipeline(world).night(NULLS | {"a.raw": [not_null("x")]}).why()
    assert short(one.dataset for one in answer.causes) == ["b.stg", "b.int", "c.mart"]
    assert {one.certainty for one in answer.causes} == {"possible"}
    assert "cannot be told apart" in answer.causes[0].evidence[-1]
    assert "cannot be told apart" in answer.notices[0]
    assert short(answer.suspects) == ["b.int", "d.beside"]


def test_where_all_that_it_reads_is_cleared_it_began_in_its_own_job(world):
    (cause,) = Pipeline(world).night(NULLS | {"b.int": [not_null("amount")]}).why().causes
    assert (cause.dataset, cause.columns, cause.certainty) == (full("c.mart"), ["amount"], "likely")


@pytest.mark.parametrize(
    "passed",
    [not_null("y"), check("in_range", "x"), not_null("x", rows_checked=0), not_null("x", "skipped")],
    ids=["another column", "another kind", "no rows", "skipped"],
)
def test_only_a_real_pass_of_a_like_check_on_that_column_clears(world, passed):
    assert Pipeline(world).night(NULLS | {"b.stg": [passed]}).causes()[0] == "z.landing"


def test_a_pass_on_an_earlier_build_clears_nothing(world):
    pipeline = Pipeline(world).night({"b.stg": [not_null("x")]})
    assert pipeline.night(NULLS).causes()[0] == "z.landing"


def test_a_pass_on_a_later_build_clears_nothing(world):
    pipeline = Pipeline(world).night(NULLS)
    assert pipeline.night({"b.stg": [not_null("x")]}, skip=["b.int", "c.mart"]).causes()[0] == "z.landing"


def test_a_failure_that_was_mended_after_it_was_read_is_still_the_cause(world):
    pipeline = Pipeline(world).night({"b.stg": [not_null("x")]}).night(NULLS | {"b.stg": [not_null("x", "failed")]})
    cause = pipeline.night({"b.stg": [not_null("x")]}, skip=["b.int", "c.mart"]).why().causes[0]
    assert (cause.dataset, cause.certainty) == (full("b.stg"), "likely")
    assert "and passed again at" in cause.evidence[1]


def test_an_overridden_failure_is_still_the_cause(world):
    pipeline = Pipeline(world).night(NULLS | {"b.stg": [not_null("x", "failed")]})
    world.call(op.OVERRIDE, id=full("b.stg"), reason="thought harmless")
    assert pipeline.causes() == ["b.stg"]


def test_a_check_that_was_failing_while_this_one_passed_is_no_evidence(world):
    old = {"a.raw": [check("pattern", "x", "failed", gating=False)], "b.stg": [not_null("x")]}
    pipeline = Pipeline(world).night(old).night(old)
    assert pipeline.night(NULLS | old).causes()[0] == "b.int"


def test_an_anomaly_on_a_column_that_is_not_read_for_it_is_no_evidence(world):
    pipeline = Pipeline(world, profiled=["a.raw"]).night(NULLS, {"a.raw": {"y": 0.4}})
    assert pipeline.causes()[0] == "b.stg"


def test_an_anomaly_that_a_table_between_does_not_have_is_not_the_cause(world):
    pipeline = Pipeline(world, profiled=["a.raw", "b.stg"]).night(NULLS, {"a.raw": {"x": 0.4}})
    assert pipeline.causes()[0] == "b.int"
    assert world.incidents() == {full("c.mart"): []}


def test_rows_that_are_lost_upstream_explain_nulls_though_none_were_null(world):
    jobs = JOBS | {"b.int": [*JOBS["b.int"], "d.reads_y:y>*"]}
    pipeline = Pipeline(world, jobs, profiled=["a.raw"])
    cause = pipeline.night(NULLS | {"b.stg": [not_null("x")]}, {"a.raw": {"rows": 3_000}}).why().causes[0]
    assert (cause.dataset, cause.columns) == (full("a.raw"), [])


def test_a_few_new_nulls_are_evidence_though_they_are_no_anomaly(world):
    pipeline = Pipeline(world, profiled=["a.raw", "b.stg"]).night(NULLS, {"b.stg": {"x": 0.0003}})
    assert pipeline.causes() == ["b.stg"]
    assert "0.03% of `x` was null" in pipeline.why().causes[0].evidence[1]


@pytest.mark.parametrize(("rows_failed", "first"), [(4_000, "b.int"), (3, "z.landing")])
def test_a_normal_profile_clears_only_a_fault_that_it_could_have_shown(world, rows_failed, first):
    failed = {"c.mart": mart(in_range="failed", rows_checked=10_000, rows_failed=rows_failed)}
    assert Pipeline(world, profiled=["b.stg"]).night(failed).causes()[0] == first


def test_a_monitor_that_is_still_learning_clears_nothing(world):
    pipeline = Pipeline(world).night(OUT_OF_RANGE)
    profile(world, full("b.stg"))
    assert pipeline.causes()[0] == "z.landing"


def test_a_profile_that_follows_the_good_run_clears_nothing_in_the_next(world):
    world.edges("a.raw > c.mart")
    world.result("c.mart", mart())
    world.wait("15m")
    profile(world, "a.raw", amount=0.0)
    world.wait("45m")
    world.result("c.mart", mart(nulls="failed"))
    assert [one.dataset for one in world.call(op.WHY, id="c.mart").causes] == ["a.raw", "c.mart"]


def test_nulls_in_a_first_profile_are_a_hint(world):
    pipeline = Pipeline(world).night(NULLS)
    for name, share in (("a.raw", 0.0), ("b.stg", 0.15)):
        profile(world, full(name), x=share)
    (cause,) = pipeline.why().causes
    assert (cause.dataset, cause.certainty) == (full("b.stg"), "possible")
    assert cause.evidence[1].endswith("15% of `x` was null at 2026-01-07 06:08 UTC, in its first profile.")


def test_usual_nulls_do_not_clear_a_table_of_a_check_that_has_never_passed(world):
    world.edges("a.raw > c.mart")
    days = [batch(world.now - timedelta(days=day), amount=0.15) for day in range(28, -1, -1)]
    world.call(op.PROFILE, dataset="a.raw", batches=days)
    world.result("c.mart", [not_null("amount", "failed")])
    (cause,) = world.call(op.WHY, id="c.mart").causes
    assert (cause.dataset, cause.certainty) == ("a.raw", "possible")


def test_new_duplicates_are_evidence_before_a_monitor_has_learned(world):
    world.edges("a.raw > b.stg > c.mart")
    for share, status in ((0.0, "passed"), (0.001, "failed")):
        world.wait("1d")
        world.call(op.PROFILE, dataset="b.stg", batches=[batch() | {"duplicate_share": share}])
        world.wait("1m")
        world.result("c.mart", [check("unique", "x", status)])
    (cause,) = world.call(op.WHY, id="c.mart").causes
    assert "On b.stg, 0.1% of the rows were duplicates" in cause.evidence[1]


def test_a_list_is_never_cut_short_of_one_name():
    assert (listed("abcdef"), listed("abcdefg")) == ("a, b, c, d, e and f", "a, b, c, d, e and 2 more")


def test_a_missing_build_is_evidence(world):
    pipeline = Pipeline(world).night().night(OUT_OF_RANGE, skip=["b.stg"])
    assert pipeline.causes() == ["b.stg"]
    assert "a build is missing" in pipeline.why().causes[0].evidence[1]


def test_a_weekly_table_that_was_not_due_is_cleared_and_so_is_all_above_it(world):
    pipeline = Pipeline(world, profiled=["a.raw"])
    for night in range(15):
        pipeline.night(skip=[] if night % 7 == 6 else ["b.stg"])
    cause = pipeline.night(NULLS, {"a.raw": {"x": 0.4}}, skip=["b.stg"]).why().causes[0]
    assert cause.dataset == full("b.int")
    assert f"Its input {full('b.stg')} is cleared: it has not been built since." in cause.evidence


def test_a_weekly_table_brings_the_fault_of_the_night_that_it_was_built_on(world):
    pipeline = Pipeline(world, profiled=["a.raw"])
    pipeline.night(profiles={"a.raw": {"x": 0.4}}, skip=["b.int"])
    assert pipeline.night(NULLS, skip=["b.stg"]).causes()[0] == "a.raw"


def test_with_no_column_maps_it_goes_by_table_and_says_so(world):
    world.edges("a.raw > b.stg > c.mart", "a.raw > d.other", "e.unrelated > d.other")
    teach(world, "a.raw")
    world.result("c.mart", mart())
    world.wait("1d")
    profile(world, "a.raw", y=0.4)
    world.result("c.mart", mart(nulls="failed"))
    answer = world.call(op.WHY, id="c.mart")
    assert [(one.dataset, one.columns) for one in answer.causes] == [("a.raw", ["y"])]
    assert answer.suspects == ["b.stg", "d.other"]
    assert answer.notices == [
        "There is no column map, or only part of one, for b.stg and c.mart, so from there the search goes by table."
    ]


def test_a_cycle_is_walked_once(world):
    world.edges("a.t > b.t > c.t > a.t", "c.t > c.t", "b.t > a.t")
    world.result("c.t", "p")
    world.wait("1d")
    world.result("c.t", "F")
    assert [one.dataset for one in world.call(op.WHY, id="c.t").causes] == ["a.t", "b.t", "c.t"]


def test_a_dataset_that_is_only_blocked_gets_the_cause_of_what_blocks_it(world):
    jobs = JOBS | {"e.report": ["c.mart:amount>total"]}
    answer = Pipeline(world, jobs, ["a.raw"]).night(NULLS, {"a.raw": {"x": 0.4}}).why("e.report")
    assert answer.symptoms == [f"not_null amount failed on {full('c.mart')}"]
    assert short(one.dataset for one in answer.causes) == ["a.raw"]


def test_with_nothing_wrong_it_says_what_was_looked_at(world):
    pipeline = Pipeline(world)
    assert (pipeline.why().causes, pipeline.why().suspects) == ([], [])
    assert pipeline.why().notices[0].startswith("No check fails, and no anomaly is open")
    assert "It has no checks" in pipeline.why("b.stg").notices[0]


def test_a_column_can_be_asked_about_though_no_check_on_it_fails(world):
    pipeline = Pipeline(world, profiled=["a.raw"]).night(profiles={"a.raw": {"y": 0.4}})
    assert pipeline.causes(column='"Y"') == ["a.raw"]
    assert pipeline.causes(column="amount") == []
    assert "no proof" in pipeline.why(column="amount").notices[0]


def test_an_unknown_dataset_or_column_is_an_error_with_the_nearest_names(world):
    pipeline = Pipeline(world)
    with pytest.raises(NotFound, match=r"nearest: postgres://db/c\.mart"):
        pipeline.why("c.marts")
    with pytest.raises(NotFound, match="no known column 'amuont'; nearest: amount"):
        pipeline.why(column="amuont")
    with pytest.raises(NotFound, match="it has amount and y"):
        pipeline.why(column="zip")


def test_nothing_is_told_of_a_domain_that_has_opted_out(world):
    pipeline = Pipeline(world, profiled=["a.raw"])
    world.policy("domains: {a: {datasets: ['a.*'], scoring: false}}")
    pipeline.night(NULLS | {"a.raw": [not_null("x", "failed")]}, {"a.raw": {"x": 0.4}})
    assert not any(f"On {full('a.raw')}" in line for one in pipeline.why().causes for line in one.evidence)
    assert (pipeline.causes("a.raw"), "opted out" in pipeline.why("a.raw").notices[0]) == ([], True)


@pytest.mark.parametrize(
    ("kind", "spellings"),
    [
        ("null_share", ["not_null", "expect_column_values_to_not_be_null", "Amount is not null", "no-nulls"]),
        ("duplicate_share", ["unique", "expect_compound_columns_to_be_unique", "No duplicates"]),
        ("rows", ["expect_table_row_count_to_be_between", "equal_rowcount"]),
    ],
)
def test_the_checks_of_different_tools_are_alike(kind, spellings):
    assert {kind_of(Check(name, (), "passed")) for name in spellings} == {kind}
    assert kind_of(Check("n", (), "passed", "expect_column_unique_value_count_to_be_between")) != kind


def test_the_command_gives_the_evidence_and_the_suspects(world):
    Pipeline(world).night(NULLS | {"b.stg": [not_null("x", "failed")]})
    shown = qss("why", "c.mart").stdout
    assert f"1. Likely cause: {full('b.stg')} (x)\n  `amount` is derived from" in shown
    assert f"Suspects, also built from a suspected cause\n  {full('b.int')}\n  {full('d.beside')}\n" in shown
    assert qss_json("why", "c.mart")["causes"][0].keys() >= {"dataset", "columns", "evidence"}
    assert "nearest: amount" in qss("why", "c.mart", "--column", "amont", status=1).stderr


def test_a_search_that_would_take_in_hundreds_stops_and_says_so(world):
    world.edges("b.stg > c.mart", *(f"a.t{number} > b.stg" for number in range(200)))
    world.result("c.mart", "p")
    world.wait("1d")
    world.result("c.mart", "F")
    answer = world.call(op.WHY, id="c.mart")
    assert [(one.dataset, one.certainty) for one in answer.causes] == [("b.stg", "possible"), ("c.mart", "possible")]
    assert answer.notices[-1].startswith("The search stopped at about 150 datasets")
    world.result("a.t77", "F")
    assert world.call(op.WHY, id="c.mart").causes[0].dataset == "a.t77"
