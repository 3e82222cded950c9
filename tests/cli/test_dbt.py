"""`qss dbt` around a stand-in for dbt, for what a real one will not do on demand."""

import json
import signal
import subprocess
import sys

import pytest
import typer

from qss.cli.dbt.arguments import Arguments
from qss.cli.dbt.project import DbtProject
from qss.cli.dbt.rebuilding import rebuild
from tests.artifacts import Project, data_test, manifest, model, run_results
from tests.servers import eventually
from tests.world import closed_port, qss

STAND_IN = f"""#!{sys.executable}
import json, os, signal, sys
with open("calls", "a") as calls:
    print(json.dumps(sys.argv[1:]), file=calls)
if "wait" in sys.argv:
    signal.signal(signal.SIGTERM, lambda *_: os._exit(9))
    open("waiting", "w").close()
    signal.pause()
print("from dbt")
sys.exit(7)
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "dbt_project.yml").write_text("name: p")
    (tmp_path / "dbt").write_text(STAND_IN)
    (tmp_path / "dbt").chmod(0o755)
    return tmp_path


def build(folder, *arguments, status=7):
    return qss("dbt", "build", "--dbt", "./dbt", *arguments, status=status, cwd=folder)


def calls(folder):
    return [*map(json.loads, (folder / "calls").read_text().splitlines())] if (folder / "calls").exists() else []


def test_dbt_gets_its_arguments_and_keeps_its_output_and_status(folder):
    given = ["-s", "a b", "+$(c)", "--vars", '{"x": "--y"}', "-x", "--target=prod", "-h", ""]
    assert build(folder, *given).stdout == "from dbt\n"
    assert calls(folder) == [["build", *given]]


def test_what_an_earlier_command_left_is_not_ingested(folder, world):
    (folder / "target").mkdir()
    (folder / "target/manifest.json").write_text(json.dumps(manifest(model("a"))))
    (folder / "target/run_results.json").write_text(json.dumps(run_results({"model.p.a": "success"})))
    assert "dbt wrote no results" in build(folder).stderr
    assert world.listed() == {}


def test_with_no_answer_dbt_runs_only_if_that_is_allowed(folder, monkeypatch):
    monkeypatch.setenv("QSS_URL", closed_port())
    assert qss("dbt", "exclude", status=3).stdout == qss("dbt", "exclude", "--on-error", "allow").stdout == ""
    assert "cannot tell what is held" in build(folder, status=3).stderr
    assert calls(folder) == []
    build(folder, "--on-error", "allow")
    assert calls(folder) == [["build"]]


def test_held_models_stay_out_though_dbt_cannot_list_and_a_selector_is_then_refused(folder, world, server):
    world.now = None
    nodes = model("a"), model("b", "table", "a"), model("$(c) d", "table", "a"), data_test("t", "a")
    world.ingest(manifest(*nodes))
    world.ingest(run_results({"test.p.t": "fail"}))
    odd = "path:[!-.0-9A-Z_a-z][!-.0-9A-Z_a-z]c[!-.0-9A-Z_a-z][!-.0-9A-Z_a-z]d"

    assert qss("dbt", "exclude", cwd=folder).stdout == f"{odd} b\n"
    build(folder)
    assert calls(folder)[-1] == ["build", "--exclude", odd, "b"]
    assert "cannot be taken out" in build(folder, "--selector", "nightly", status=1).stderr
    assert "ls" in calls(folder)[-1]


def test_a_request_to_stop_reaches_dbt(folder):
    with subprocess.Popen([sys.executable, "-m", "qss", "dbt", "build", "--dbt", "./dbt", "wait"], cwd=folder) as ours:
        eventually((folder / "waiting").exists)
        ours.send_signal(signal.SIGTERM)
        assert ours.wait(30) == 9


def test_a_rebuild_stops_at_a_command_that_fails(folder, world):
    dbt = Project(world, model("a"), data_test("t", "a"), model("b", "incremental", "a"), model("c", "table", "b"))
    dbt("build", "a:success b:success c:success t:fail")
    dbt("build", "a:success t:pass")
    qss("dbt", "rebuild", "--run", "--dbt", "./dbt", "--with", "--vars 'a: 1'", status=7, cwd=folder)
    assert calls(folder) == [["build", "--full-refresh", "--select", "b", "--vars", "a: 1"]]


def test_a_rebuild_keeps_to_the_named_dataset_while_that_has_no_incident(folder, world, monkeypatch):
    tables = (
        model("a"),
        model("other"),
        model("unrelated", "table", "other"),
        data_test("t", "a"),
        data_test("u", "other"),
    )
    dbt = Project(world, *tables, model("b", "table", "a"))
    dbt("build", "a:success t:fail b:success other:success u:fail unrelated:success")
    dbt = Project(world, *tables, model("b", "table", "raw"))
    dbt("build", "other:success u:pass")
    built = []

    def run(_, arguments):
        built.extend(selected := arguments[arguments.index("--select") + 1 :])
        dbt("build", " ".join(f"{name}:success" for name in selected))
        return 0

    monkeypatch.setattr(DbtProject, "run", run)
    monkeypatch.setattr(DbtProject, "report", lambda *_: True)
    monkeypatch.chdir(folder)
    with pytest.raises(typer.Exit):
        rebuild("db.main.a", run=True)
    assert built == ["b"]


@pytest.mark.parametrize(("result", "status", "said"), [("warn", 0, "still warns of t"), ("fail", 3, "still fails t")])
def test_a_standing_warning_does_not_fail_a_rebuild(folder, world, result, status, said):
    dbt = Project(world, model("a"), data_test("t", "a"), model("b", "table", "a"))
    dbt("build", f"a:success t:{result} b:success")
    world.score()
    assert said in qss("dbt", "rebuild", "--run", status=status, cwd=folder).stderr


def test_a_rebuild_is_of_the_project_that_dbt_would_take_which_the_store_must_know(folder, world):
    Project(world, model("a"))("build", "a:success")
    (folder / "other").mkdir()
    (folder / "other/dbt_project.yml").write_text("name: other")
    assert "Nothing has to be rebuilt" in qss("dbt", "rebuild", cwd=folder).stderr
    unknown = qss("dbt", "rebuild", "--with", "--project-dir other", status=1, cwd=folder)
    assert "does not know this dbt project" in unknown.stderr


def test_a_missing_project_or_program_is_named(folder, tmp_path_factory):
    assert "no dbt_project.yml" in build(tmp_path_factory.mktemp("empty"), status=1).stderr
    assert "cannot run ./gone" in build(folder, "--dbt", "./gone", status=1).stderr


@pytest.mark.parametrize(
    ("given", "passed"),
    [
        ("-s a", "-s a --exclude held"),
        ("--exclude a --exclude b c -x", "--exclude a -x --exclude b c held"),
        ("--exclude=a --exclude-resource-type test", "--exclude-resource-type test --exclude a held"),
    ],
)
def test_held_models_join_the_users_own_exclusions(given, passed):
    assert Arguments(given.split()).excluding(["held"]) == passed.split()
