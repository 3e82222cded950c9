"""What a release promises to later ones. `python -m tests.release` records it, once, as the release is made."""

import inspect
import json
import re
import runpy
import sqlite3
import sys
import tempfile
from contextlib import closing
from importlib import import_module
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from qss.documents import operations as op
from qss.policy.rules import Policy
from qss.service.dispatch import USE_CASES
from qss.settings import Settings
from qss.web.app import create_app
from tests.artifacts import Project, data_test, manifest, model, node, run_results
from tests.batches import profile, teach
from tests.events import column_checks, job
from tests.reference import commands
from tests.world import World, hours

RELEASED = Path(__file__).parent / "released"
PUBLIC_MODULES = ("ge_actions", "ge_actions.gates", "ge_actions.spark")
NOW = hours(2)

QUESTIONS = [
    *(f"/{path}" for path in ("datasets", "domains", "policy/history", "tokens", "audit", "outbox", "outbox/messages")),
    *(
        f"/datasets/{name}/{view}"
        for name in ("fx.rates", "risk.exposure", "orders")
        for view in ("quality", "history")
    ),
    "/lineage?sources=true&columns=true",
    "/incidents?cleared=true",
    "/incidents/fx.rates",
    "/incidents/fx.rates/recovery",
    "/decisions?ended=true",
    "/holds?released=true",
    "/datasets/risk.exposure/reconciliations",
    "/gate?inputs_of=aml.screening",
    "/gate?dataset=risk.exposure",
    "/anomalies",
    "/datasets/fx.volumes/monitor",
    "/dbt/held?project=p",
]


def interface(service):
    """A line for each thing that a program may rely on. What was optional is listed as such, and must stay so."""
    for operation in USE_CASES:
        route = f"{operation.method} {operation.path}"
        yield from (f"{route} by {role}" for role in operation.roles)
        yield from _shape(f"{route} takes", operation.request)
        yield from _shape(f"{route} gives", operation.answer, mode="serialization")
    yield from (
        f"page {rule.rule}" for rule in create_app(service).url_map.iter_rules() if rule.rule.startswith("/ui/")
    )
    for path, command in commands():
        yield path
        for one in command.params:
            names = one.opts + one.secondary_opts if one.param_type_name == "option" else [one.metavar]
            yield from (f"{path} {name}{need}" for name in names for need in {"", " optional" * (not one.required)})
    yield from (f"setting QSS_{name.upper()}" for name in Settings.model_fields)
    yield from _shape("policy", Policy)
    for definitions in json.loads(files("atlas_typedefs").joinpath("qss.json").read_bytes()).values():
        for one in definitions:
            yield from (f"atlas {one['name']}.{a['name']} {a['typeName']}" for a in one.get("attributeDefs", ()))
    for module in map(import_module, PUBLIC_MODULES):
        for name in module.__all__:
            yield from _python(f"{module.__name__}.{name}", getattr(module, name))
    yield from airflow_interface(files("ge_actions") / "airflow.py")
    with patch.dict(sys.modules, dagster=SimpleNamespace()):  # it is not installed here either
        gate = runpy.run_path(str(files("ge_actions") / "dagster.py"), run_name="ge_actions.dagster")["QualityGate"]
    yield from _python("ge_actions.dagster.QualityGate", gate)


def airflow_interface(source):
    """The lines for `ge_actions.airflow`. Airflow is not installed here, so empty classes stand in for its own."""
    names = ("BaseHook", "BaseOperator", "BaseSensorOperator", "AirflowFailException")
    airflow = SimpleNamespace(**{name: type(name, (), {}) for name in names})
    with patch.dict(sys.modules, dict.fromkeys(("airflow", "airflow.sdk", "airflow.sdk.exceptions"), airflow)):
        module = runpy.run_path(str(source), run_name="ge_actions.airflow")
    for name in module["__all__"]:
        for line in _python(f"ge_actions.airflow.{name}", module[name]):
            yield re.sub(r"\(\d+: task\)", "(**task)", line)  # its place moves with each new keyword


def _shape(start, model, mode="validation"):
    whole = model.model_json_schema(mode=mode)

    def walk(path, schema):
        if "$ref" in schema:
            schema = whole["$defs"][schema["$ref"].rpartition("/")[2]]
        yield from (f"{start} {path}={value}" for value in schema.get("enum", ()))
        if "type" in schema and path:
            yield f"{start} {path} {schema['type']}"
        inner = [
            *schema.get("anyOf", ()),
            *schema.get("oneOf", ()),
            schema.get("items"),
            schema.get("additionalProperties"),
        ]
        yield from (line for one in inner if isinstance(one, dict) for line in walk(path, one))
        for name, field in schema.get("properties", {}).items():
            yield from walk(f"{path}.{name}", field)
            if mode == "validation" and name not in schema.get("required", ()):
                yield f"{start} {path}.{name} optional"

    return walk("", whole)


def _python(name, value):
    yield f"python {name}"
    ours = [kind for kind in getattr(value, "__mro__", ()) if kind.__module__.startswith("ge_actions")]
    if hasattr(value, "__fields__"):
        yield from (
            f"python {name}({field}=)" for kind in ours for field in kind.__annotations__ if field in value.__fields__
        )
    elif inspect.isfunction(value) or (ours and not issubclass(value, Warning) and "__init__" in vars(value)):
        for at, one in enumerate(inspect.signature(value).parameters.values()):
            place = "" if one.kind is one.KEYWORD_ONLY else f"{at}: "
            yield from (f"python {name}({place}{one.name}{end})" for end in {"", "=" * (one.default is not one.empty)})
    for kind in () if hasattr(value, "__fields__") else ours:
        for member, code in vars(kind).items():
            if not member.startswith("_"):
                yield from _python(f"{name}.{member}", code)


def answers(world, token):
    api = create_app(world.service).test_client()
    return {question: api.get(question, headers={"Authorization": f"Bearer {token}"}).json for question in QUESTIONS}


def _fill(world):
    """Something of everything that a store holds. Returns an admin's token."""
    world.policy("defaults: {clear_after: 0s, notify: {webhook: '${UNSET}'}}")
    world.policy("domains: {risk: {owners: [risk@example.com], hold_below: 70, weights: {accuracy: 2}}}")
    world.edges("crm.customers > aml.screening", "risk.exposure > aml.screening")
    world.ingest(manifest(node("model.shop.orders"), node("test.shop.filled", "model.shop.orders")))
    world.ingest(run_results({"test.shop.filled": "fail"}))
    world.ingest({"kind": "DataContract", "id": "exposure", "domain": "risk", "name": "risk.exposure"})
    world.ingest(
        {"entity": {"typeName": "hive_table", "attributes": {"qualifiedName": "crm.customers@prod", "owner": "crm"}}}
    )
    world.result("fx.rates", column_checks("rate:F"))
    world.ingest(job("risk.exposure", "fx.rates:rate>amount") | {"eventTime": world.now})
    reconciled = {"name": "reconciles", "status": "passed", "rows_checked": 9, "rows_failed": 0, "issues_open": 2}
    world.result("risk.exposure", [reconciled], partition="monday", stage="post_stage")
    world.result("crm.customers", "pf", suite="old")
    world.edges("fx.volumes > risk.limits")
    teach(world, "fx.volumes")
    profile(world, "fx.volumes", rows=300)
    world.result("risk.limits", "F")
    dbt = Project(world, model("staged"), data_test("unique", "staged"), model("totals", "incremental", "staged"))
    dbt("build", "staged:success totals:success unique:fail", after="1m")
    world.score()
    world.gate(inputs_of="risk.exposure")
    world.call(op.ACK, id="fx.rates")
    world.call(op.REJECT, id="fx.rates", reason="inverted")
    world.call(op.OVERRIDE, id="orders", reason="known", duration="7d")
    world.call(op.REVOKE, id=str(world.call(op.OVERRIDE, id="crm.customers", reason="a slip").id))
    world.retire("crm.customers", suite="old", reason="replaced")
    world.result("fx.rates", column_checks("rate:P"))
    world.call(op.RELEASE, id="fx.rates", consumer="aml", duration="4h", reason="uses no yen")
    world.call(op.CREATE_TOKEN, name="gone", role="steward", domains=["risk"])
    world.call(op.REVOKE_TOKEN, id="gone")
    world.now = NOW
    world.gate("risk.exposure")
    world.score()
    return world.call(op.CREATE_TOKEN, name="of this sample store alone", role="admin").token


def record(folder):
    folder.mkdir(parents=True)  # what has been released is never written again
    with tempfile.TemporaryDirectory() as scratch:
        world = World(f"sqlite:///{scratch}/qss.db")
        token = _fill(world)
        with closing(sqlite3.connect(f"{scratch}/qss.db")) as db:
            (folder / "store.sql").write_text("\n".join(db.iterdump()) + "\n")
        lines = (
            f"{json.dumps(key)}: {json.dumps(one)}" for key, one in ({"token": token} | answers(world, token)).items()
        )
        (folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
        (folder / "interface.txt").write_text("".join(f"{line}\n" for line in sorted(set(interface(world.service)))))


if __name__ == "__main__":
    record(RELEASED / version("quality-scoring-service"))
