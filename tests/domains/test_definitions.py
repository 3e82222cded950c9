"""A domain's producer writes the history of its own datasets' SQL, and of no others."""

import pytest

from qss.model.errors import Forbidden
from tests.definitions import history
from tests.domains.teams import POLICY, Producer, dbt
from tests.sources.test_run_definitions import run
from tests.world import hours


def by_event(output, source, at, rate):
    return [
        run(at, f"insert into {output} (x) select x * {rate} from {source}", f"pg://{output[0]}/{output}", [source])
    ]


def by_dbt(output, source, at, rate):
    code = {"compiled_code": f"select x * {rate} as x from {source}", "config": {"materialized": "table"}}
    project, results = dbt(output, [source], at, f"of_{output[0]}", "pass", **code)
    results["args"] = {"which": "build"}
    results["results"][-1]["timing"] = [{"name": "execute", "completed_at": hours(at)}]
    return [project, results]


@pytest.mark.parametrize(("documents", "name"), [(by_event, "pg://b/b.t"), (by_dbt, "b.t")])
def test_another_domain_cannot_change_a_history(world, documents, name):
    world.policy(POLICY)
    for document in (*documents("b.t", "b.src", -9, 1), *documents("b.t", "b.src", -8, 2)):
        Producer(world, "b").ingest(document)
    before = history(world, name)
    assert [one.time for one in before.changes] == [hours(-8)]

    for document in documents("b.t", "b.src", -7, 3):
        with pytest.raises(Forbidden):
            Producer(world, "a").ingest(document)
    for document in documents("a.t", "b.t", -6, 4):
        Producer(world, "a").ingest(document)
    assert history(world, name) == before
