import json
from datetime import UTC, datetime

import pytest

from ge_actions.dimensions import dimension_of
from qss.model.errors import InvalidInput
from qss.sources.context import Context
from qss.sources.recognise import read
from tests.gx_documents import RUN, expectation, suite_result
from tests.samples import COUNTS, SAMPLES
from tests.world import START

SAMPLE_FILES = sorted(
    file for file in [*SAMPLES.glob("gx/*.json"), *SAMPLES.glob("gx-made/*/*.json")] if file.stem != "index"
)
LATER = datetime(2030, 1, 1, tzinfo=UTC)


def records(document, **context):
    return read(json.dumps(document).encode(), Context(START, **context))


def only(document, **context):
    (result,) = records(document, **context).results
    return result


def counted(file):
    """Evaluated, successful and raised, as the samples' own index counts them."""
    if file.parent.name == "gx":
        counts = COUNTS[f"gx/{file.name}"]
    else:
        entries = json.loads(file.with_name("index.json").read_text())
        counts = next(entry for entry in entries if entry["file"].endswith(f"/{file.name}"))
    return counts["evaluated"], counts["successful"], counts["raised"]


@pytest.mark.parametrize("file", SAMPLE_FILES, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_every_sample_reads_to_its_own_counts_and_scores_its_pass_rate(world, file):
    context = Context(LATER, "given" if "describe" in file.name else None)
    results = read(file.read_bytes(), context).results
    statuses = [check.status for result in results for check in result.checks]
    assert (len(statuses), statuses.count("passed"), statuses.count("errored")) == counted(file)
    assert "PII-" not in repr(results)

    # Some samples' authors set weights and severities. With those undone, nothing is configured.
    world.now = LATER
    world.policy("defaults: {checks: [{weight: 1, severity: critical}]}")
    for number, result in enumerate(results):
        result.dataset = f"sample{number}"
        world.store(results=[result])
        passed = [check.status == "passed" for check in result.checks]
        assert world.show(result.dataset).cqs == (round(100 * sum(passed) / len(passed), 2) if passed else None)


def test_an_old_result_reads_as_a_new_one_does():
    new = suite_result(expectation(False), validation_time="2026-01-05T07:00:01+02:00")
    old = json.loads(json.dumps(new).replace('"type"', '"expectation_type"'))
    old["meta"] |= {"expectation_suite_name": old.pop("suite_name"), "validation_time": "20260105T050001.000000Z"}
    assert only(old) == only(new)
    assert (only(old).suite, only(old).time) == ("daily", datetime(2026, 1, 5, 5, 0, 1, tzinfo=UTC))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda result: [result],
        lambda result: {"run_results": {"key": {"validation_result": result}}, "success": False},
        lambda result: {"run_results": {"key": result}},
        lambda result: {"details": {"key": {"validation_result": result}}, "success": False},
    ],
)
def test_a_wrapped_result_is_the_same_result(wrap):
    result = suite_result(expectation(False))
    assert only(wrap(result)).id == only(result).id


def test_describe_output_needs_a_dataset():
    described = {"validation_results": [{"expectations": [{"expectation_type": "expect_x", "success": False}]}]}
    with pytest.raises(InvalidInput, match=r"validation_results\[0\].dataset: .*--dataset"):
        only(described)
    assert (only(described, dataset="a").dataset, only(described, dataset="a").time) == ("a", START)


@pytest.mark.parametrize(
    ("meta", "context", "expected"),
    [
        ({}, {"dataset": "given"}, "customers"),
        ({}, {"datasets": {"customers": "crm.customers"}}, "crm.customers"),
        ({"batch_spec": {"table_name": "t", "schema_name": "s"}}, {}, "s.t"),
        ({"active_batch_definition": None, "batch_spec": {"path": "D:\\in\\orders.csv"}}, {}, "orders"),
        ({"active_batch_definition": {"data_asset_name": "#ephemeral_pandas_asset"}}, {}, "daily"),
        ({"active_batch_definition": {"data_asset_name": "#ephemeral_pandas_asset"}}, {"dataset": "given"}, "given"),
    ],
)
def test_the_dataset_of_a_result(meta, context, expected):
    assert only(suite_result(expectation(), **meta), **context).dataset == expected


@pytest.mark.parametrize("info", [{"raised_exception": True}, {"metric id": {"raised_exception": True}}])
def test_both_shapes_of_exception_are_errors(info):
    assert only(suite_result(expectation(False) | {"exception_info": info})).checks[0].status == "errored"


def test_twins_are_told_apart_the_same_way_in_any_order_and_from_run_to_run():
    def names(batch, *twins):
        listed = [expectation(success, "expect_between", batch_id=batch, **kwargs) for success, kwargs in twins]
        return {check.name: check.status for check in only(suite_result(*listed)).checks}

    twins = [
        (True, {"max_value": 9}),
        (False, {"max_value": 5}),
        (True, {"max_value": 5}),
        (True, {"row_condition": "x"}),
    ]
    assert len(names("jan", *twins)) == 4
    assert names("jan", *twins) == names("feb", *reversed(twins))
    assert list(names("jan", twins[0])) == list(names("jan", twins[1])) == ["expect_between(email)"]


def test_the_authors_settings_are_read_and_a_bad_one_does_not_lose_the_result():
    meta = {"Dimension": "Accuracy", "weight": "heavy", "gating": False, "qss": {"gating": "yes"}}
    found = records(suite_result(expectation(False, config={"meta": meta, "severity": "warning"})))
    check = found.results[0].checks[0]
    assert (check.dimension, check.weight, check.gating, check.severity) == ("accuracy", 1, True, "warning")
    assert "its weight was ignored" in found.notices[0]


def test_counts_leave_out_the_nulls_that_gx_does_not_judge():
    counts = {"element_count": 10, "missing_count": 2, "unexpected_count": 2}
    rows, distinct = only(
        suite_result(expectation(result=counts), expectation(kind="x", result={"unexpected_count": 8}))
    ).checks
    assert (rows.rows_checked, rows.rows_failed, distinct.rows_failed) == (8, 2, None)


def test_a_row_condition_that_matches_nothing_is_not_an_empty_batch():
    nothing = {"element_count": 0, "unexpected_count": 0}
    assert only(suite_result(expectation(result=nothing))).empty_batch
    assert not only(suite_result(expectation(result=nothing, row_condition="x > 1"))).empty_batch


def test_two_batches_of_a_run_take_the_worst_and_a_second_try_replaces_the_first(world):
    def validated(success, path, second):
        time = f"20260105T05000{second}.000000Z"
        return suite_result(expectation(success), batch_spec={"path": path}, validation_time=time, run_id=RUN)

    world.ingest([validated(False, "jan.csv", 1), validated(True, "feb.csv", 2)])
    assert world.show("customers").cqs == 0
    world.ingest(validated(True, "jan.csv", 3))
    assert world.show("customers").cqs == 100


@pytest.mark.parametrize(
    ("kind", "dimension"),
    [
        ("expect_column_values_to_not_be_null", "completeness"),
        ("expect_table_row_count_to_be_between", "completeness"),
        ("expect_table_row_count_to_equal_other_table", "consistency"),
        ("expect_compound_columns_to_be_unique", "uniqueness"),
        ("expect_column_mean_to_be_between", "accuracy"),
        ("expect_column_values_to_be_recent", "timeliness"),
        ("expect_column_distinct_values_to_be_in_set", "validity"),
    ],
)
def test_a_type_implies_a_dimension(kind, dimension):
    assert dimension_of(kind) == dimension


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (suite_result(expectation("false")), r"results\[0\].success: must be true or false"),
        (suite_result(expectation(kind=None)), r"results\[0\]: the expectation's type is missing"),
        (suite_result() | {"results": [7]}, r"results\[0\]: expected an expectation's result"),
        (suite_result() | {"results": None}, "results: expected a list"),
        (suite_result(validation_time="yesterday"), "meta.validation_time"),
        ({"run_results": {}}, "holds no validation result"),
        ({"run_results": {"key": {}}}, r"run_results\[0\].results"),
        ({"name": "daily", "expectations": []}, "an expectation suite, not the result"),
    ],
)
def test_a_malformed_result_is_refused_with_its_place(document, message):
    with pytest.raises(InvalidInput, match=message):
        records(document)


def between(success, **bounds):
    return expectation(success, "expect_between", **bounds)


def test_a_rule_goes_on_matching_a_check_that_gains_a_twin_and_doctor_lists_one_that_matches_none(world):
    world.policy("defaults: {checks: [{check: 'expect_between(email)', gating: true}, {check: 'typo*', gating: true}]}")
    world.ingest(suite_result(between(False, min_value=0), between(True, max_value=9)))
    assert world.show("customers").blocked
    assert [finding.message[:18] for finding in world.findings("idle_pattern")] == ["defaults.checks[1]"]


def test_a_partial_run_clears_only_the_check_with_the_same_arguments(world):
    def store(hour, check, partial):
        result = only(suite_result(check, run_id=None, validation_time=f"2026-01-05T0{hour}:00:00Z"))
        result.partial = partial
        world.store(results=[result])
        return world.show("customers").cqs

    store(1, between(False, min_value=0), partial=False)
    assert store(2, between(True, max_value=9), partial=True) == 0
    assert store(3, between(True, min_value=0), partial=True) == 100


def test_a_misspelt_setting_under_our_key_is_reported():
    assert "'gatting'" in records(suite_result(expectation(config={"meta": {"qss": {"gatting": True}}}))).notices[0]
