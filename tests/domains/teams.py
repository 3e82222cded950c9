"""Domains, their producers, and what those send."""

from copy import copy
from dataclasses import replace

from qss.model.access import Caller
from tests.artifacts import manifest, node, run_results
from tests.world import checks, hours

POLICY = """
domains:
  a: {datasets: ['a.*', 'pg://a/*', 's3://lake/a/*']}
  b:
    datasets: ['b.*', 'pg://b/*', 's3://lake/b/*']
    ignore_edges: [{upstream: 'sandbox.*', downstream: 'b.*'}]
  c: {datasets: ['c.*'], hold_on: [unverified, unjoined]}
"""


class Producer:
    """It has the world's methods, store and clock, and a token for one domain."""

    def __init__(self, world, domain):
        self._world, self._caller = world, Caller(domain, "producer", (domain,), over_api=True)

    def __getattr__(self, name):
        self._world.wait("1s")
        as_producer = copy(self._world)
        as_producer.service = replace(self._world.service, caller=self._caller)
        return getattr(as_producer, name)


def table(name, *parents, kind="model", project="shop", **fields):
    *place, last = name.split(".")
    where = {"database": None, "schema": ".".join(place) or None, "alias": last, "identifier": last}
    return node(f"{kind}.{project}.{name.replace('.', '_')}", *parents, **where, **fields)


def dbt(output, inputs, at, project, status, **fields):
    """A project of one model, and a run of a test on each input."""
    sources = [table(name, kind="source", project=project, **fields) for name in inputs]
    ids = [one["unique_id"] for one in sources]
    tests = [node(f"test.{project}.t{number}", id_, attached_node=id_) for number, id_ in enumerate(ids)]
    model = table(output, *ids, project=project, **fields)
    statuses = {one["unique_id"]: status for one in tests} | {model["unique_id"]: "success"}
    files = [manifest(*sources, *tests, model, at=at), run_results(statuses, at=at + 0.001)]
    for file in files:
        file["metadata"]["invocation_id"] = f"{output} {at} {fields}"  # nobody can guess another's
    return files


def result(name, outcome, at):
    return {"dataset": name, "checks": checks(outcome), "time": hours(at)}


def contract(id_, name, **fields):
    return {"kind": "DataContract", "id": id_, "name": name, "status": "active", **fields}
