"""Reading leaves Atlas as it was."""

import json

import pytest
import requests
from typer.main import get_command
from typer.testing import CliRunner

from qss.cli.main import app
from qss.documents import operations as op
from tests.artifacts import manifest, model

pytestmark = pytest.mark.services

READING = [
    "list",
    "show b.t",
    "impact a.t",
    "why b.t",
    "coverage",
    "report",
    "dbt exclude",
    "dbt rebuild",
    "dbt diff manifest.json manifest.json",
    "suggest a.t --format gx",
    "history a.t",
    "reconciliations a.t",
    "anomalies --all",
    "lineage",
    "domains",
    "holds",
    "doctor",
    "gate b.t",
    "gate b.t --pull",
    "gate --inputs-of b.t --pull",
    "incidents",
    "recovery {incident}",
    "decisions",
    "audit",
    "policy show",
    "policy history",
    "policy check policy.yaml",
    "contract check contract.yaml",
    "outbox list",
    "token list",
    "atlas pull",
    "atlas pull --full",
    "atlas setup --dry-run",
    "atlas prune --older-than 1s --dry-run",
    "atlas overlay --print",
]
WRITING = (
    "demo, simulate, serve, worker, consume, migrate, ingest, score, retire, validate, close, override, reject, "
    "accept, profile, release, ack, revoke, policy apply, outbox retry, notify test, token create, token revoke, "
    "dbt build"
)
CONTRACT = "{apiVersion: v3.0.2, kind: DataContract, id: c, version: '1', status: active, schema: [{name: a.t}]}"


def commands(group, path=""):
    for name, command in group.commands.items():
        yield from commands(command, f"{path}{name} ") if hasattr(command, "commands") else [path + name]


def all_of_it(hook):
    """The types, and every entity of the test with its timestamps, links and scores."""
    guids = sorted(one["guid"] for one in hook.search("Asset"))
    return hook.call("GET", "/types/typedefs"), [hook.call("GET", f"/entity/guid/{guid}")["entity"] for guid in guids]


def test_no_reading_command_or_route_changes_anything_in_atlas(world, hook, connect, tmp_path, monkeypatch, request):
    unsorted = set(commands(get_command(app))) - set(WRITING.split(", "))
    assert {name for name in unsorted if not any(f"{line} ".startswith(f"{name} ") for line in READING)} == set()

    hook.chain("a.t", "b.t")
    hook.result("a.t", "pP")
    hook.result("a.t", "pF")
    world.policy("defaults: {decay: 0.7}")
    world.ingest(manifest(model("orders")))
    world.score()
    connect()  # as an admin, whom Atlas stops from nothing
    hook.result("b.t", "f")  # so that a scoring run, if one were started, would have something to write
    incident = world.call(op.INCIDENTS).items[0].id
    monkeypatch.chdir(tmp_path)
    (tmp_path / "policy.yaml").write_text("defaults: {decay: 0.5}")
    (tmp_path / "contract.yaml").write_text(CONTRACT)
    (tmp_path / "manifest.json").write_text(json.dumps(manifest(model("orders"))))
    before = all_of_it(hook)
    assert hook.scores("a.t")["cqs"] == 50

    for line in READING:
        done = CliRunner().invoke(app, line.format(incident=incident).split(), catch_exceptions=False)
        assert done.exit_code in (0, 3), (line, done.output)
    server = request.getfixturevalue("server")
    routes = [one.path for one in vars(op).values() if isinstance(one, op.Operation) and one.method == "GET"]
    for route in {*routes, "/gate?dataset=b.t&pull=true", "/ui/", "/readyz", "/metrics"}:
        path = route.replace("/incidents/{id}", f"/incidents/{incident}").replace("{id}", "a.t")
        assert requests.get(server + path).status_code < 500
    assert all_of_it(hook) == before

    world.score()
    assert all_of_it(hook) != before
