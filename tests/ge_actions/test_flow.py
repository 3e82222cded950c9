import shlex
from dataclasses import replace

import pytest

from ge_actions import QualityWarning, gates
from qss.documents import operations as op
from tests.test_docs import blocks
from tests.world import closed_port, qss

CONTRACT = gates.IngestionContract(
    {"id": "integer", "note": "text"}, key=["id"], mandatory=["id"], control="{stem}.ctl"
)


class Pipeline:
    def __init__(self, folder):
        self.folder, self.steps = folder, []
        self.flow = gates.Flow(
            "vendor.t",
            CONTRACT,
            folder / "state",
            stage=lambda rows: (self.steps.append("stage"), setattr(self, "rows", rows)),
            staged=lambda: self.rows,
            publish=lambda: self.steps.append(self.rows.to_numpy().tolist()),
            post_stage=[gates.ExpectTableMetricByGroupToBeBetween(metric="max", column="id", max_value=99)],
        )

    def file(self, name, *rows, count=None):
        (self.folder / f"{name}.ctl").write_text(str(count or len(rows)))
        (self.folder / f"{name}.csv").write_text("\n".join(["id,note", *rows]))
        return self.folder / f"{name}.csv"

    def stopped(self, *arguments, **options):
        with pytest.raises(gates.Stopped) as stop:
            self.flow.run(*arguments, **options)
        return stop.value


@pytest.fixture
def pipeline(server, tmp_path):
    return Pipeline(tmp_path)


def decide(world, operation):
    world.call(operation, id="vendor.t", reason="why")


def test_the_manuals_walk(server, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    *before, resume, replay = blocks("docs/reference/ready-made-gates.md", "python")
    exec("".join(before), names := {})
    assert names["warehouse"]["published"] is None
    qss(*shlex.split(blocks("docs/reference/ready-made-gates.md", "sh")[0])[1:])
    exec(resume + replay, names)
    assert capsys.readouterr().out == "".join(blocks("docs/reference/ready-made-gates.md", "text"))


def test_a_structural_failure_sets_the_chunk_aside_until_it_is_overridden(pipeline, world):
    path = pipeline.file("a", "1,x", "one,y", count=3)
    for _ in range(2):
        stop = pipeline.stopped(path, "r")
        assert (stop.step, stop.counts, pipeline.steps) == ("pre_stage", (2, 0, 0, 2, 0), [])
    assert (pipeline.flow.quarantine("r") / "chunk/a.csv").read_bytes() == path.read_bytes()
    assert [one.stage for one in world.call(op.HISTORY, id="vendor.t", kind="result").items] == ["pre_stage"]
    decide(world, op.OVERRIDE)
    for _ in range(2):
        assert pipeline.flow.run(path, "r") == (2, 1, 0, 1, 0)
    assert pipeline.steps == ["stage", [[1, "x"]]]
    assert [file.name for file in pipeline.flow.quarantine("r").rglob("*.*")] == ["a.csv.quarantined.csv"]


def test_a_control_file_that_is_put_right_needs_no_steward(pipeline):
    pipeline.stopped(pipeline.file("a", "1,x", count=2), "r")
    assert pipeline.flow.run(pipeline.file("a", "1,x"), "r").passed == 1


def test_after_a_rejection_only_a_corrected_file_goes_on(pipeline, world):
    path = pipeline.file("a", "100,x")
    pipeline.stopped(path, "r")
    decide(world, op.OVERRIDE)
    decide(world, op.REJECT)
    assert isinstance(pipeline.stopped(path, "r"), gates.Rejected)
    pipeline.flow.run(pipeline.file("b", "5,x"), "other")
    assert isinstance(pipeline.stopped(path, "by hand", manual=True), gates.Rejected)
    pipeline.flow.run(pipeline.file("a", "1,x"), "r")
    assert (pipeline.steps[-1], world.holds("vendor.t")) == ([[1, "x"]], False)


def test_a_name_or_a_content_is_loaded_once(pipeline):
    pipeline.flow.run(pipeline.file("a", "1,x"), "monday")
    assert "content was loaded before: a.csv, in run monday" in str(
        pipeline.stopped(pipeline.file("b", "1,x"), "tuesday")
    )
    (problem,) = pipeline.stopped(path := pipeline.file("a", "2,x"), "tuesday").problems
    assert "name was loaded before" in problem
    assert pipeline.flow.replay(path, "tuesday").passed == 1


def test_a_partition_in_the_options_keeps_a_good_file_from_clearing_a_bad_one(pipeline, world):
    pipeline.flow = replace(pipeline.flow, options={"partition": "a"})
    pipeline.stopped(pipeline.file("a", "100,x"), "a")
    replace(pipeline.flow, options={"partition": "b"}).run(pipeline.file("b", "1,x"), "b")
    assert world.gate("vendor.t").decision == "hold"
    pipeline.flow.run(pipeline.file("c", "2,x"), "c", partition="c")
    assert {one.partition for one in world.call(op.HISTORY, id="vendor.t", kind="result").items} == {"a", "b", "c"}


def test_a_resumed_run_never_publishes_what_another_has_staged(pipeline, world):
    first = pipeline.file("a", "100,x")
    pipeline.stopped(first, "a", partition="a")
    decide(world, op.OVERRIDE)
    pipeline.stopped(pipeline.file("b", "200,x"), "b", partition="b")
    assert pipeline.stopped(first, "a", partition="a").step == "post_stage"
    assert pipeline.steps == ["stage"] * 3


def test_corrected_rows_are_replayed_as_they_came(pipeline):
    assert pipeline.flow.run(pipeline.file("a", "1,ok", "2,=1+1", "2,'x"), "r") == (3, 1, 0, 2, 0)
    rows = pipeline.flow.quarantine("r") / "a.csv.quarantined.csv"
    assert "2,'=1+1,shares its key" in rows.read_text()
    rows.write_text(rows.read_text().replace("2,''x", "3,''x"))
    pipeline.flow.replay(rows, "r corrected")
    assert pipeline.steps[-1] == [[2, "=1+1"], [3, "'x"]]


def test_marked_rows_go_on_unless_the_policy_makes_that_gate(pipeline, world):
    pipeline.flow = replace(pipeline.flow, mark_duplicates=True)
    assert pipeline.flow.run(pipeline.file("a", "1,x", "1,y"), "a") == (2, 2, 0, 0, 2)
    world.policy("domains: {vendor: {checks: [{suite: screening, gating: true}]}}")
    assert pipeline.stopped(pipeline.file("b", "2,x", "2,y"), "b").step == "screening"


def test_a_missing_file_stops_it_and_a_manual_run_forgives_only_lateness(pipeline, world):
    pipeline.flow = replace(pipeline.flow, contract=replace(CONTRACT, files=["a.csv", "a.done"]))
    assert "No such file" in str(pipeline.stopped(pipeline.folder / "a.csv", "r", manual=True))
    assert "a.done has not arrived" in str(pipeline.stopped(path := pipeline.file("a", "1,x"), "r"))
    assert (pipeline.flow.run(path, "r", manual=True).passed, world.holds("vendor.t")) == (1, False)


def test_an_outage_or_a_crash_stops_it_and_loses_nothing(pipeline, monkeypatch):
    path = pipeline.file("a", "1,x")
    with monkeypatch.context() as patch, pytest.warns(QualityWarning):  # noqa: PT031
        patch.setenv("QSS_URL", closed_port())
        assert "cannot reach" in str(pipeline.stopped(path, "r"))
    with pytest.raises(RuntimeError, match="another run"):
        replace(pipeline.flow, publish=lambda: pipeline.flow.run(path, "second")).run(path, "r")
    pipeline.flow.run(path, "r")
    assert pipeline.steps == ["stage", [[1, "x"]]]


def test_an_override_is_for_what_was_found_and_no_more(pipeline, world):
    path = pipeline.file("a", "100,é", count=5)
    path.write_bytes(path.read_text().encode("cp1252"))
    assert "not UTF-8" in str(pipeline.stopped(path, "r"))
    decide(world, op.OVERRIDE)
    pipeline.flow = replace(pipeline.flow, contract=replace(CONTRACT, encoding="cp1252"))
    assert "control file says 5" in str(pipeline.stopped(path, "r"))
    decide(world, op.OVERRIDE)
    assert pipeline.stopped(path, "r").step == "post_stage"
    decide(world, op.OVERRIDE)
    pipeline.rows = pipeline.rows.iloc[[0, 0]]
    assert pipeline.stopped(path, "r").step == "post_stage"


def test_nothing_is_published_if_no_row_is_left(pipeline):
    assert "some row is left" in str(pipeline.stopped(pipeline.file("a", "2,x", "2,y"), "r"))


def test_a_file_that_publishing_moves_away_is_remembered_even_within_its_run(pipeline):
    path = pipeline.file("a", "1,x")
    replace(pipeline.flow, publish=path.unlink).run(path, "r")
    assert pipeline.flow.run(path, "r").passed == 1
    assert "content was loaded before" in str(pipeline.stopped(pipeline.file("b", "1,x"), "r"))
