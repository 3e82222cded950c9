"""The samples of the API's page, read from the Swagger document and sent as that page sends them."""

from dataclasses import replace

import pytest
from sqlalchemy import update

from qss.api.samples import SAMPLES
from qss.documents import operations as op
from qss.model.outbox import Alerting, Message
from qss.store import tables
from qss.store.outcomes import outbox, scoring, validations
from qss.web.app import create_app
from tests.batches import teach

# These end what others need, or need what others begin.
LAST = [op.ACCEPT.path, op.OVERRIDE.path, op.REJECT.path, op.REVOKE.path, op.APPLY_POLICY.path]
ONCE_MENDED = [op.CLOSE.path, op.RETIRE.path]


def sample_of(path, item):
    """The arguments with which to send a route's sample. The page fills in defaults too."""
    [method] = item.keys() - {"parameters"}
    sent = {"method": method, "path": path, "query_string": {}}
    for parameter in item.get("parameters", []) + item[method].get("parameters", []):
        if parameter["in"] == "body":
            sent["json"] = parameter["schema"]["example"]
            assert sent["json"] is not None, f"{path} has no sample in qss/api/samples.py"
        elif parameter["in"] == "path":
            sent["path"] = path.replace("{id}", parameter["x-example"])
        elif (value := parameter.get("x-example", parameter.get("default"))) is not None:
            sent["query_string"][parameter["name"]] = value
    return sent


@pytest.fixture
def api(world, hooks, mail, tmp_path):
    """An admin's client, on a server that has what the samples ask for: a checkpoint, a route, mail, and two jobs."""
    (tmp_path / "gx").mkdir()
    (tmp_path / "checkpoints.yaml").write_text("example.qss_orders: {project: gx, checkpoint: daily}")
    world.policy(f"domains: {{example: {{notify: {hooks.route()}}}}}")
    teach(world, "example.qss_orders")
    with world.service.store.write() as db:
        scoring.add_job(db, SAMPLES[op.JOB].id, False, world.now)
        validations.add(db, SAMPLES[op.VALIDATION].id, "example.qss_orders", "one", world.now)
    alerting = Alerting(mail_url=f"mailto://127.0.0.1:{mail.port}?from=qss@example.com")
    service = replace(world.service, has_workers=True, checkpoints=tmp_path / "checkpoints.yaml", alerting=alerting)
    client = create_app(service).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {world.call(op.CREATE_TOKEN, name='one', role='admin').token}"
    return client


def test_no_sample_harms_a_store_in_use(world, hooks):
    def state():
        scores = [one for one in world.call(op.DATASETS).items if "example" not in one.dataset]
        return scores, world.call(op.DECISIONS), world.call(op.MESSAGES, dead=True), world.call(op.TOKENS)

    world.policy(f"defaults: {{notify: {hooks.route()}}}")
    for dataset in ("orders", "sales.orders", "sales.report"):
        world.result(dataset, "F", suite="daily")
    world.score()
    world.call(op.OVERRIDE, id="sales.orders", reason="checked")
    world.score()
    hooks.take()
    with world.service.store.write() as db:
        outbox.add(db, [Message("gone", "incident.opened", "1", {})], world.now)
        db.execute(update(tables.outbox).values(dead=True))
    before, client = state(), create_app(world.service).test_client()
    for path, item in client.get("/swagger.json").json["paths"].items():
        client.open(**sample_of(path, item))
        world.score()
    assert state() == before
    assert [one for one in hooks.take() if "incident" in one] == []


def test_every_sample_works_once_it_names_what_the_store_has(api, world):
    paths, refused = api.get("/swagger.json").json["paths"], {}
    edits = {
        op.REVOKE.path: {"path": "/decisions/1/revoke"},
        op.RETRY.path: {"json": {}},
        op.CREATE_TOKEN.path: {"json": SAMPLES[op.CREATE_TOKEN].body | {"name": "example"}},
    }

    def report(status):
        checks = [check | {"status": status} for check in SAMPLES[op.POST_RESULTS].body["checks"]]
        world.result("example.qss_orders", checks, suite="daily")

    def send(*some):
        for path in some:
            reply = api.open(**sample_of(path, paths.pop(path)) | edits.get(path, {}))
            if reply.status_code not in (200, 202) or reply.json.get("errors") or reply.json.get("failed_events"):
                refused[path] = reply.text

    send("/results", "/ingest", "/profiles", op.VERDICT.path)
    report("failed")
    assert world.incidents() == {"example.qss_orders": []}
    send(*(path for path in list(paths) if path not in LAST + ONCE_MENDED), *LAST)
    report("passed")
    send(*ONCE_MENDED)
    assert paths == {}
    assert all("no Atlas is set" in refused.pop(f"/atlas/{name}") for name in ("setup", "pull", "prune"))
    assert refused == {}
