"""Whatever is done to a good document, its reader stores it or names a fault, and the store still answers."""

import json
from contextlib import suppress
from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ge_actions import gates
from ge_actions.gates.files import control_count
from ge_actions.gates.quarantine import screen_chunk
from qss.documents import operations as op
from qss.model.errors import InvalidInput
from qss.sources.checkpoints import read_checkpoints
from qss.sources.sql import read_sql
from tests.ge_actions.test_gate_files import CLEAN, CONTRACT
from tests.scoring.test_properties import (
    new_world,  # noqa: F401
    seeded,
)
from tests.sources.documents import DOCUMENTS, MANIFEST, MARKS, ODD, places
from tests.sources.sql.test_sql import MAPS
from tests.test_docs import blocks


def spoilt(document, chance):
    document = json.loads(json.dumps(document))
    for _ in range(chance.randint(1, 2)):
        every = list(places(document)) or [([0], 0)]
        (holder, key), (other, others_key) = chance.choice(every), chance.choice(every)
        holder[key] = deepcopy(chance.choice([*ODD, other[others_key], other[others_key]]))
        if chance.random() < 0.1:
            del holder[key]
    return json.dumps(document)


def mistyped(text, chance):
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(text) + 1)
        text = text[:at] + chance.choice(["", *MARKS]) + text[at + chance.choice([0, 1, 5]) :]
    return text


@pytest.mark.parametrize("kind", [*DOCUMENTS, "csv"])
@settings(seeded, max_examples=12)
@given(chance=st.randoms(use_true_random=True))
def test_what_qss_reads(new_world, kind, chance):  # noqa: F811
    world = new_world()
    world.ingest(MANIFEST)
    world.result("risk.exposure", "pf")
    for _ in range(15):
        text = mistyped("upstream,downstream\na.t,b.t\n", chance) if kind == "csv" else spoilt(DOCUMENTS[kind], chance)
        with suppress(InvalidInput):
            world.policy(text) if kind == "policy" else world.ingest(text.encode(errors="replace"))
    listed = world.listed()
    assert world.score().datasets == len(listed) == world.call(op.DOCTOR).datasets
    assert all(json.loads(world.show(name).model_dump_json())["dataset"] == name for name in listed)


@seeded
@given(chance=st.randoms(use_true_random=True))
def test_what_a_pipeline_reads(tmp_path, chance):
    file = tmp_path / "file"
    file.write_text(mistyped(CLEAN, chance))
    with suppress(gates.Unreadable):
        counts = screen_chunk(CONTRACT.read(file), CONTRACT, mark=False).counts
        assert counts.rows_in == counts.passed + counts.collapsed + counts.quarantined
    file.write_text(mistyped("file,count\nt.csv,12", chance))
    with suppress(gates.Unreadable):
        assert control_count(file, "t.csv") >= 0
    file.write_text(mistyped(blocks("docs/reference/pipelines.md", "yaml")[-1], chance))
    with suppress(InvalidInput):
        assert all(one.checkpoint for one in read_checkpoints(file).values())


@settings(seeded, max_examples=600)
@given(
    sql=st.sampled_from(list(MAPS)),
    dialect=st.sampled_from(["duckdb", "hive", "bigquery", "other"]),
    chance=st.randoms(use_true_random=True),
)
def test_sql(sql, dialect, chance):
    reading = read_sql(mistyped(sql, chance), dialect)
    assert reading is None or all(to for one in reading.maps.values() for to in one.feeds.values())
