"""The SQL that a large manifest leaves to be parsed later. Here every manifest counts as large."""

import random
import time
from unittest.mock import patch

import pytest

from qss.documents import operations as op
from qss.service.intake.dbt_maps import store_parsed
from qss.service.scheduler.background import BackgroundScorer
from qss.service.scheduler.column_maps import parse_rest
from qss.sources.dbt import columns
from qss.sources.reserve import Reserve
from qss.store.mesh import ended_edges, lineage
from qss.store.sources import dbt
from tests.artifacts import Project, data_test, manifest, model, node
from tests.world import World


@pytest.fixture(autouse=True)
def _no_budget(monkeypatch):
    monkeypatch.setattr(columns, "SQL_AT_ONCE", 0)


def selecting(name, what, parent, kind="table", compiled=True):
    code = f"select {what} from db.main.{parent}"
    return model(name, kind, parent) | {
        "compiled_code": code if compiled else None,
        "checksum": {"checksum": ascii(code)},
    }


def shop(**changed):
    models = {
        "base": selecting("base", "a, b", "raw"),
        "stg": selecting("stg", "*", "base"),
        "of_a": selecting("of_a", "a", "stg"),
        "of_b": selecting("of_b", "b", "stg"),
        "apart": selecting("apart", "c", "raw"),
    }
    return [*(models | changed).values(), data_test("t", "stg", column="a")]


def mapped(world):
    edges = world.call(op.LINEAGE, columns=True).items
    return {edge.downstream.removeprefix("db.main.") for edge in edges if edge.columns.complete}


def held(world, names=("of_a", "of_b")):
    return {name for name in names if world.holds(inputs_of=f"db.main.{name}")}


def finish(world):
    with patch.object(columns, "SQL_AT_ONCE", 40):
        parse_rest(world.service, rest=0)


def stored(world):
    with world.service.store.read() as db:
        columns_of = {one.name: one.columns for one in lineage.all_datasets(db)}
        return lineage.jobs_of(db, "dbt:p"), columns_of, set(ended_edges.every(db))


def test_a_failed_column_crosses_every_edge_until_a_run_parses_what_is_below_it(world):
    Project(world, *shop())("test", "t:fail")
    assert (mapped(world), held(world)) == (set(), {"of_a", "of_b"})
    world.score()
    assert (mapped(world), held(world)) == ({"base", "stg", "of_a", "of_b"}, {"of_a"})


def test_each_scoring_run_parses_some_of_the_rest(world, monkeypatch):
    Project(world, *shop())("parse")
    monkeypatch.setattr(columns, "SQL_AT_ONCE", 1)
    assert [world.score() and len(mapped(world)) for _ in range(6)] == [1, 2, 3, 4, 5, 5]


def test_a_server_parses_it_all(world, monkeypatch):
    Project(world, *shop())("parse")
    monkeypatch.setattr(columns, "SQL_AT_ONCE", 100)
    (scorer := BackgroundScorer(world.service)).run_once()
    for _ in range(600):
        if len(mapped(world)) == 5:
            break
        time.sleep(0.05)
    scorer.stop()
    assert len(mapped(world)) == 5


def test_a_large_project_spends_its_budget_on_edited_models(world, monkeypatch):
    monkeypatch.setattr(columns, "SQL_AT_ONCE", 40)
    Project(world, *shop())("parse")
    assert mapped(world) == set()
    finish(world)
    Project(world, *shop(base=selecting("base", "b as a, a as b", "raw")))("parse")
    assert len(mapped(world)) == 5


def test_sql_keeps_waiting_through_a_manifest_that_did_not_compile_it(world):
    Project(world, *shop())("parse")
    uncompiled = {one["name"]: one | {"compiled_code": None} for one in shop()[1:-1]}
    Project(world, *shop(**uncompiled | {"of_b": selecting("of_b", "a", "stg", compiled=False)}))("parse")
    finish(world)
    assert mapped(world) == {"base", "stg", "of_a", "apart"}


def test_a_batch_that_a_newer_manifest_has_overtaken_is_left_out(world):
    Project(world, *shop())("parse")
    with world.service.store.read() as db:
        parsed = columns.take_parsed(dbt.unparsed(db, "dbt:p"), lambda _, one: columns.parse_model(one, Reserve()))
    Project(world, *shop(of_b=selecting("of_b", "a as b", "stg")))("test", "t:fail")
    with world.service.store.write() as db:
        store_parsed(db, "dbt:p", parsed)
    assert (mapped(world), held(world)) == ({"base", "stg", "of_a", "apart"}, {"of_a", "of_b"})


def test_a_map_that_comes_late_ends_no_edge(world):
    for _ in range(2):
        Project(world, *shop())("build", "base:success stg:success of_a:success of_b:success")
    with patch.object(columns, "SQL_AT_ONCE", 1_000):
        Project(world, *shop())("parse")
    assert (len(mapped(world)), stored(world)[2]) == (5, set())


def test_a_table_keeps_what_a_version_that_was_never_parsed_may_have_read(world):
    Project(world, *shop())("build", "stg:success t:fail of_a:success")
    edited = Project(world, *shop(of_a=selecting("of_a", "b as a", "stg")))
    edited("parse")
    world.score()
    assert world.holds("db.main.of_a")
    edited("build", "of_a:success")
    assert not world.holds("db.main.of_a")


def test_sql_that_breaks_the_parser_or_the_store_costs_only_its_own_map(world):
    odd = {"of_a": selecting("of_a", "'\ud800\x00' as a", "stg")}
    world.ingest(manifest(node("source.p.raw"), *shop(**odd)))
    with patch("qss.sources.sql.read_sql", side_effect=KeyError):
        finish(world)
    with world.service.store.read() as db:
        assert (mapped(world), dbt.sources_with_unparsed(db)) == (set(), [])


@pytest.mark.parametrize(("seed", "keeps_up"), [(0, True), (1, False)])
def test_waiting_holds_no_less_than_parsing_at_once_and_ends_the_same(world, stores, seed, keeps_up):
    chance, names = random.Random(seed), ["base", "stg", "of_a", "of_b"]
    changed = {}
    with stores.new() as url:
        at_once = World(url)
        for _ in range(5):
            name = chance.choice(names)
            parent, kind = chance.choice(names[: names.index(name)] or ["raw"]), chance.choice(["table", "view"])
            what = chance.choice(["*", "a, b", "b as a, a as b", "b as a, b", "a, a as b", "udf(a) as a, b"])
            changed[name] = selecting(name, what, parent, kind)
            steps = [f"{one}:success" for one in names if chance.random() < 0.6]
            steps.insert(chance.randint(0, len(steps)), chance.choice(["t:pass", "t:fail"]))
            for one, budget in (at_once, 10_000), (world, chance.choice([0, 0, 40])):
                with patch.object(columns, "SQL_AT_ONCE", budget):
                    Project(one, *shop(**changed))("build", " ".join(steps))
            tables = [f"db.main.{one}" for one in names]
            assert held(world, names) >= held(at_once, names)
            if keeps_up or chance.random() < 0.4:
                finish(world)
                assert stored(world)[: 2 + keeps_up] == stored(at_once)[: 2 + keeps_up]
            assert world.held(*tables) >= at_once.held(*tables)
        at_once.service.store.close()
