"""Files that real producers wrote give the counts that were made of them independently."""

import random
from collections import Counter
from datetime import UTC, datetime

import pytest

from qss.model.errors import InvalidInput
from qss.sources.context import Context
from qss.sources.recognise import read
from tests.samples import COUNTS, INDEX, SAMPLES, counted
from tests.world import qss, qss_json


@pytest.fixture(autouse=True)
def _after_the_samples(world):
    world.now = datetime(2026, 12, 1, tzinfo=UTC)


def verdicts(world):
    return Counter(check.status for name in world.listed() for check in world.show(name).checks)


@pytest.mark.parametrize("name", counted("openlineage/*/*.json"))
def test_events(world, name):
    counts, content = COUNTS[name], (SAMPLES / name).read_bytes()
    assert world.ingest(content).errors == []
    dropped = content.count(b'"DROP"') if "COMPLETE" in counts["event_types"] else 0
    assert len(world.listed()) == counts["datasets"] - dropped
    assert len(world.lineage()) == counts["edges_merged_by_run"]
    assert verdicts(world) == +Counter(passed=counts["assertions_pass"], failed=counts["assertions_fail"])
    again = world.ingest(content)
    assert again.edges == again.results == 0


@pytest.mark.parametrize("name", INDEX["streams"])
def test_a_stream_of_events_shuffled_and_repeated(world, name):
    files = sorted((SAMPLES / name).iterdir()) * 2
    random.Random(name).shuffle(files)
    for file in files:
        world.ingest(file.read_bytes())
    assert len(world.listed()) == INDEX["streams"][name]["datasets"]
    assert len(world.lineage()) == INDEX["streams"][name]["edges_merged_by_run"]


@pytest.mark.parametrize("name", counted("dbt/*/manifest.json"))
def test_a_dbt_target(world, name):
    counts, target = COUNTS[name], (SAMPLES / name).parent
    qss("ingest", target)
    tables = sum(counts[kind] for kind in ("models", "sources", "seeds", "snapshots", "exposures"))
    assert len(world.listed()) == tables - counts["ephemeral_models"]
    # The one ephemeral model has 3 parents and 2 consumers, so 6 edges take the place of 5.
    assert len(world.lineage()) == counts["edges"] + counts["exposure_edges"] + counts["ephemeral_models"]

    ran = Counter()
    for results in counted(f"{target.name}/[rs]*.json"):
        for kind in ("test", "source"):
            ran.update(COUNTS[results]["by_resource_and_status"].get(kind, {}))
    checks = [(name, check) for name in world.listed() for check in world.show(name).checks if check.name != "build"]
    # A singular test counts for each table that it reads.
    once = {(check.name, name * (check.name == "source freshness")): check.status for name, check in checks}
    assert Counter(once.values()) == +Counter(passed=ran["pass"], failed=ran["fail"] + ran["warn"] + ran["error"])
    again = qss_json("ingest", target)
    assert again["edges"] == again["results"] == 0


@pytest.mark.parametrize("name", counted("odcs/*.yaml"))
def test_a_contract(world, name):
    counts = COUNTS[name]
    (contract,) = read((SAMPLES / name).read_bytes(), Context(world.now)).contracts
    assert len(contract.subjects) == max(len(counts["schema_objects"]), 1)
    world.edges(*(f"{subject.names[0]} > consumer" for subject in contract.subjects))
    world.ingest((SAMPLES / name).read_bytes())
    promises = [promise for subject in contract.subjects for promise in world.show(subject.names[0]).promises]
    assert len(promises) >= counts["quality_rules"] + len(counts["sla"]) > 0
    assert "kept" not in {promise.status for promise in promises}  # nothing has been checked


@pytest.mark.parametrize(
    "file", sorted(SAMPLES.glob("odcs/schema/*")) + sorted(SAMPLES.glob("openlineage/spec/*.json"))
)
def test_a_formats_schema_is_not_taken_for_a_document(world, file):
    with pytest.raises(InvalidInput, match="expected a GX result"):
        world.ingest(file.read_bytes())
