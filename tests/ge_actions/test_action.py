"""The action, in real GX 1.x checkpoints, against a real server."""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import great_expectations as gx
import great_expectations.expectations as gxe
import pandas as pd
import pytest
import responses
from great_expectations.core.expectation_validation_result import expectationSuiteValidationResultSchema

from ge_actions import AtlasValidationAction, DeliveryError, Hold, QualityWarning
from ge_actions.publish import Options, publish
from qss.documents import operations as op
from tests.free_profiles import stored
from tests.samples import SAMPLES
from tests.world import closed_port

GOOD = pd.DataFrame({"id": [1, 2], "email": ["a@example.com", "b@example.com"]})
BAD = pd.DataFrame({"id": [1, 1], "email": ["PII-row", "b@example.com"]})


def checkpoint(context=None, expectations=None, **options):
    context = context or gx.get_context(mode="ephemeral")
    expectations = expectations or [
        gxe.ExpectColumnValuesToBeUnique(column="id", meta={"gating": True}),
        gxe.ExpectColumnValuesToNotBeNull(column="email", severity="warning"),
    ]
    batch = context.data_sources.add_pandas("p").add_dataframe_asset("frame").add_batch_definition_whole_dataframe("b")
    return assemble(context, [batch], expectations, {"dataset": "crm.customers"} | options)


def assemble(context, batches, expectations, options):
    suite = context.suites.add(gx.ExpectationSuite(name="daily", expectations=expectations))
    definitions = [gx.ValidationDefinition(name=f"v{n}", data=batch, suite=suite) for n, batch in enumerate(batches)]
    definitions = [context.validation_definitions.add(definition) for definition in definitions]
    action = AtlasValidationAction(name="quality", **options)
    return context.checkpoints.add(gx.Checkpoint(name="daily", validation_definitions=definitions, actions=[action]))


def run(checkpoint, frame):
    return checkpoint.run(batch_parameters={"dataframe": frame})


def spooled(tmp_path):
    return sorted((tmp_path / "spool").rglob("*.json"))


def csv_source(context, folder, **frames):
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return context.data_sources.add_pandas_filesystem("lake", base_directory=folder)


def test_a_failed_check_holds_a_pipeline_downstream_until_it_passes(world, server, tmp_path):
    world.edges("crm.customers > aml.screening > reporting.report")
    daily = checkpoint(stage="post_stage")
    run(daily, BAD)
    assert world.gate(inputs_of="reporting.report").reasons[0].checks == ["expect_column_values_to_be_unique(id)"]
    assert world.show("crm.customers").cqs == 33.33
    run(daily, GOOD)
    assert not world.holds(inputs_of="reporting.report")
    assert [entry.stage for entry in world.call(op.HISTORY, id="customers").items] == ["post_stage"] * 2
    assert spooled(tmp_path) == []


def test_its_counts_become_a_profile(world, server):
    expectations = [
        gxe.ExpectColumnValuesToBeUnique(column="id"),
        gxe.ExpectColumnValuesToNotBeNull(column="email", mostly=0.5),
        gxe.ExpectTableRowCountToBeBetween(min_value=1),
    ]
    daily = checkpoint(expectations=expectations)
    run(daily, GOOD)
    run(daily, pd.DataFrame({"id": [1, 2, 3, None], "email": ["a", "b", None, None]}))
    first, second = stored(world)["suite daily"]
    assert (first.table, second.table) == ({"rows": 2}, {"rows": 4})
    assert second.columns == {"id": {"null_share": 0.25}, "email": {"null_share": 0.5}}


@pytest.mark.parametrize("first", ["import ge_actions, great_expectations", "import great_expectations, ge_actions"])
def test_it_survives_a_file_context_and_its_stored_result_counts_once(world, server, tmp_path, first):
    checkpoint(gx.get_context(mode="file", project_root_dir=tmp_path), spool_dir=tmp_path / "elsewhere")
    script = f"""{first}, pandas
context = great_expectations.get_context(mode="file", project_root_dir={str(tmp_path)!r})
context.checkpoints.get("daily").run(batch_parameters={{"dataframe": pandas.DataFrame({BAD.to_dict("list")})}})"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert world.holds("crm.customers")
    (stored,) = (tmp_path / "gx" / "uncommitted" / "validations").rglob("*.json")
    assert world.ingest(stored.read_bytes(), map=["frame=crm.customers"]).duplicates == 1


def test_a_caller_of_the_gate_imports_neither_gx_nor_dateutil():
    script = "import sys, ge_actions; assert not {'great_expectations', 'dateutil'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


@responses.activate
def test_it_sends_no_values_conditions_or_exception_text(monkeypatch):
    sent = responses.post("http://127.0.0.1:1/results", json={"results": 1})
    monkeypatch.setenv("QSS_URL", "http://127.0.0.1:1")
    monkeypatch.setenv("TEAM_TOKEN", "hunter2")
    expectations = [
        gxe.ExpectColumnValuesToBeInSet(
            column="email", value_set=["PII-set"], description="PII-note", meta={"a": "PII-meta"}
        ),
        gxe.ExpectColumnValuesToBeUnique(
            column="id", row_condition='email!="PII-condition"', condition_parser="pandas"
        ),
        gxe.ExpectColumnMeanToBeBetween(column="email", min_value=0),
        gxe.ExpectColumnMaxToBeBetween(column="email", max_value=1),
    ]
    daily = checkpoint(expectations=expectations, token_env="TEAM_TOKEN")
    daily.result_format = "COMPLETE"
    daily.save()
    (result,) = run(daily, BAD).run_results.values()
    request = sent.calls[0].request
    assert "PII-row" in str(result)
    assert b"PII" not in request.body
    assert "errored" in {check["status"] for check in json.loads(request.body)["checks"]}
    assert (request.headers["Authorization"], "hunter2" in daily.json()) == ("Bearer hunter2", False)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the outside samples are not here")
@pytest.mark.parametrize(
    "name", ["1.24.1/complete_pii", "0.18.22/complete_pii", "0.15.0/complete_pii", "0.18.22/sqlite_query"]
)
def test_nothing_of_the_pii_samples_leaves(tmp_path, name):
    text = (SAMPLES / "gx-made" / f"{name}.json").read_text()
    document = json.loads(text.replace('"expectation_type"', '"type"').replace("evaluation_param", "suite_param"))
    with pytest.warns(QualityWarning):
        publish(
            [expectationSuiteValidationResultSchema.load({"suite_name": "s", **document})], Options(url=closed_port())
        )
    (file,) = spooled(tmp_path)
    assert "PII-" in text
    assert not [
        leak
        for leak in ("PII-", "SELECT", "^[^@]", ".csv", "150.0")
        if leak in str(json.loads(file.read_text())["checks"])
    ]
    assert "PII-" not in file.read_text()


@pytest.mark.parametrize("options", [{"token_env": "qss_s3cr3t"}, {"url": "http://me:s3cr3t@localhost"}])
def test_a_secret_is_refused_and_not_repeated(options):
    with pytest.raises(ValueError, match="_env") as raised:
        AtlasValidationAction(name="quality", **options)
    assert "s3cr3t" not in str(raised.value)


def test_values_that_gx_cannot_serialise_do_not_lose_the_result(world, server):
    frame = pd.DataFrame({"wait": [timedelta(1), timedelta(1)]})
    batch = gx.get_context(mode="ephemeral").data_sources.pandas_default.read_dataframe(frame)
    result = batch.validate(gx.ExpectationSuite("daily", [gxe.ExpectColumnValuesToBeUnique(column="wait")]))
    publish([result], Options(dataset="crm.customers"))
    assert world.show("crm.customers").cqs == 0


def test_an_empty_batch_is_reported(world, server):
    run(checkpoint(expectations=[gxe.ExpectTableRowCountToBeBetween(max_value=9)]), GOOD[:0])
    assert "empty_batch" in world.show("crm.customers").warnings


def test_an_unsent_result_waits_and_goes_with_the_next(world, server, tmp_path, monkeypatch):
    daily = checkpoint()
    monkeypatch.setenv("QSS_URL", closed_port())
    with pytest.warns(QualityWarning, match="goes with the next result"):
        assert run(daily, BAD).success is False
    (spooled(tmp_path)[0].parent / "torn.json").write_text("{")

    monkeypatch.setenv("QSS_URL", server)
    with pytest.warns(QualityWarning, match="damaged"):
        run(daily, GOOD)
    assert (world.call(op.HISTORY, id="crm.customers").total, world.holds("crm.customers")) == (2, False)
    assert [file.parent.name for file in spooled(tmp_path)] == ["refused"]


def test_a_refused_result_is_kept_and_blocks_no_other(world, server, tmp_path):
    with pytest.warns(QualityWarning, match="longer than 1,000"):
        run(checkpoint(dataset="x" * 1001), GOOD)
    run(checkpoint(), GOOD)
    assert ([file.parent.name for file in spooled(tmp_path)], list(world.listed())) == (["refused"], ["crm.customers"])


def test_a_spool_that_cannot_be_written_does_not_stop_the_sending(world, server, tmp_path):
    (tmp_path / "spool").write_text("a file in the way")
    run(checkpoint(), BAD)
    assert world.holds("crm.customers")


@responses.activate
@pytest.mark.parametrize("reply", [{"status": 503}, {"status": 401}, {"status": 302}, {"body": "<html>"}, {"json": {}}])
def test_only_the_services_own_yes_empties_the_spool(tmp_path, reply):
    responses.post("http://127.0.0.1:1/results", **reply)
    with pytest.warns(QualityWarning), pytest.raises(DeliveryError):
        run(checkpoint(url="http://127.0.0.1:1", raise_on_error=True), GOOD)
    assert [file.parent.name for file in spooled(tmp_path)] == ["service"]


def test_with_no_address_it_says_so():
    with pytest.warns(QualityWarning, match="set QSS_URL"):
        assert run(checkpoint(), GOOD).success


def test_it_can_end_by_asking_the_gate(world, server):
    world.edges("fx.rates > crm.customers")
    daily = checkpoint(gate=True)
    assert run(daily, GOOD).success
    world.result("fx.rates", "F")
    with pytest.raises(Hold, match=r"failed on fx\.rates"):
        run(daily, GOOD)


@responses.activate
def test_the_gate_is_not_believed_about_a_result_that_it_never_got():
    responses.post("http://127.0.0.1:1/results", status=503)
    responses.get("http://127.0.0.1:1/gate", json={"decision": "allow", "reasons": [], "warnings": []})
    with pytest.warns(QualityWarning), pytest.raises(Hold, match="HTTP 503"):
        run(checkpoint(url="http://127.0.0.1:1", gate=True), BAD)
    with pytest.warns(QualityWarning):
        assert run(checkpoint(url=closed_port(), gate=True, on_error="allow"), GOOD).success


def test_it_warns_when_gx_has_dropped_a_validation(server, tmp_path):
    context = gx.get_context(mode="ephemeral")
    asset = csv_source(context, tmp_path, jan=BAD, feb=GOOD).add_csv_asset("orders")
    batches = [asset.add_batch_definition_path(month, path=f"{month}.csv") for month in ("jan", "feb")]
    daily = assemble(context, batches, [gxe.ExpectColumnValuesToBeUnique(column="id")], {})
    with pytest.warns(QualityWarning, match="GX dropped 1 of this checkpoint's 2 validations"):
        assert daily.run().success


def test_each_asset_goes_to_its_own_dataset(world, server, tmp_path):
    context = gx.get_context(mode="ephemeral")
    source = csv_source(context, tmp_path, a=BAD, b=GOOD)
    batches = [source.add_csv_asset(name).add_batch_definition_path(name, path=f"{name}.csv") for name in "ab"]
    options = {"datasets": {"a": "crm.a", "b": "crm.b"}}
    assemble(context, batches, [gxe.ExpectColumnValuesToBeUnique(column="id")], options).run()
    assert world.trust() == {"crm.a": 0, "crm.b": 100}


def test_a_partition_is_named_from_the_batch(world, server, tmp_path):
    context = gx.get_context(mode="ephemeral")
    asset = csv_source(context, tmp_path, o202601=BAD, o202602=GOOD).add_csv_asset("orders")
    batch = asset.add_batch_definition_monthly("monthly", regex=r"o(?P<year>\d{4})(?P<month>\d{2}).csv")
    daily = assemble(context, [batch], [gxe.ExpectColumnValuesToBeUnique(column="id")], {"partition": "{year}-{month}"})
    for month in ("01", "02"):
        daily.run(batch_parameters={"year": "2026", "month": month})
    assert [(check.status, check.partition) for check in world.show("orders").checks] == [("failed", "2026-01")]


def test_a_backfill_whose_failure_is_outranked_is_not_waved_through(server):
    daily = checkpoint(gate=True)
    run(daily, GOOD)
    yesterday = gx.RunIdentifier(run_time=datetime.now(UTC) - timedelta(days=1))
    with pytest.warns(QualityWarning, match="its own partition"), pytest.raises(Hold):
        daily.run(batch_parameters={"dataframe": BAD}, run_id=yesterday)
