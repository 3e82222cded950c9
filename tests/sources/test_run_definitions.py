"""When a job's SQL or a table's schema changed, by OpenLineage's runs and Atlas's processes."""

import random
from unittest.mock import Mock

import pytest

from qss.model.definitions import Copied
from qss.model.errors import Unavailable
from qss.model.limits import MAX_SQL
from qss.sources.sql import outlines
from qss.store.mesh import definitions
from tests.definitions import changes, history
from tests.events import DB, dataset, event
from tests.sources.test_atlas_builds import hive_process
from tests.world import hours

NET = f"{DB}/mart.net"


def query(rate=1.19, more=""):
    return f"insert into mart.net (id, gross) select id, amount * {rate} from raw.paid {more}"


def run(at, sql=None, output="mart.net", inputs=("raw.paid",), **options):
    said = event(inputs, [output], at=at, **options)
    said["job"]["facets"] = {"sql": {"query": sql}} if sql else {}
    return said


def typed(**types):
    return dataset("mart.net", schema={"fields": [{"name": name, "type": kind} for name, kind in types.items()]})


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_arrival_does_not_matter(world, seed):
    rates = {-9: 1.19, -8: 1.19, -7: 119, -6: 119, -5: 1.19}
    events = [run(at, query(rate, f"where day = '2026-01-0{-at}'")) for at, rate in rates.items()]
    for one in random.Random(seed).sample(events, len(events)) + events:
        world.ingest(one)
    assert changes(world, NET) == [(-7, "gross"), (-5, "gross")]
    assert history(world, NET).copies == {"id": Copied(f"{DB}/raw.paid", "id")}


def test_sql_counts_once_a_run_has_ended_well_whichever_event_gave_it(world):
    world.ingest([run(-9, query()), run(-8, query(119), kind="FAIL"), run(-7, query(2), kind="START", run="r")])
    assert changes(world, NET) == []
    world.ingest(run(-6, run="r"))
    assert changes(world, NET) == [(-6, "*")]


def test_sql_that_is_known_is_not_parsed_again(world, monkeypatch):
    world.ingest(run(-9, query()))
    monkeypatch.setattr(outlines, "outline_sql", None)
    world.ingest(run(-8, f"/* run 2 */ {query()}"))
    assert changes(world, NET) == []


@pytest.mark.parametrize(
    "of_night",
    [
        lambda night: f"month = '2026-0{1 + night // 3}'",
        lambda night: "day in ({})".format(", ".join(f"date '2026-01-0{day}'" for day in range(1, 2 + night % 3))),
        lambda night: f"batch in {(*range(night, 2 * night + 2),)}",
    ],
)
def test_the_months_days_and_batches_that_a_run_is_given_are_no_change(world, of_night):
    world.ingest([run(night - 9, query(more=f"where {of_night(night)}")) for night in range(6)])
    assert changes(world, NET) == []


def test_an_edit_past_the_length_that_is_read_is_a_change_of_every_column(world):
    world.ingest([run(at, query(more=" " * MAX_SQL + more)) for at, more in enumerate(["", "", "where id > 5"], -9)])
    assert (changes(world, NET), history(world, NET).copies) == ([(-7, "*")], {})


def test_an_event_counts_though_the_store_is_too_busy_for_its_outline(world, monkeypatch):
    def busy(*_):
        raise Unavailable("another writer is taking too long")

    with monkeypatch.context() as patch:
        patch.setattr(definitions, "save_outlines", busy)
        patch.setattr(world.service, "on_change", (told := Mock()))
        world.ingest(run(-9, query()))
    assert (told.call_count, history(world, NET).copies) == (1, {})
    world.ingest(run(-8, query()))
    assert history(world, NET).copies.keys() == {"id"}


def test_a_description_leaves_out_long_types_and_unusual_names(world):
    world.ingest([run(-9, output=typed(box="int")), run(-8, output=typed(box="struct<" * 99, **{"sum(x)": "int"}))])
    (change,) = history(world, NET).changes
    assert change.description == "the type of box changed, a column with an unusual name was added"


@pytest.mark.parametrize("jobs", ["ab", "aa"])
def test_two_statements_that_write_one_table_in_turn_are_no_change(world, jobs):
    both = [query(), "insert into mart.net (id, gross) select -id, 0 from raw.paid"]
    world.ingest([run(at, both[at % 2], job=jobs[at % 2]) for at in range(-9, -1)])
    assert (changes(world, NET), history(world, NET).copies) == ([], {})


def test_a_job_that_comes_later_is_a_change_unless_it_has_the_same_sql(world):
    world.ingest([run(-900, query()), run(-500, query(), job="renamed"), run(-9, query(119), job="rewritten")])
    assert [one[1:] for one in history(world, NET).changes] == [(hours(-9), ("*",), "etl/rewritten began to write it")]


def test_a_schema_change_names_its_columns(world):
    schemas = [typed(id="int", Code="varchar"), typed(code="", id="INT"), typed(code="integer", note="text")]
    world.ingest([run(at, output=one) for at, one in enumerate(schemas, -9)])
    known = history(world, NET)
    assert (known.known_since, changes(world, NET, "schema")) == ({"schema": hours(-9)}, [(-7, "code id note")])
    assert known.changes[0].description == "id was removed, code changed from varchar to integer, note was added"


@pytest.mark.parametrize(
    ("way", "of_rows", "is_copy"),
    [
        ("IDENTITY", "FILTER", True),
        ("IDENTITY", "JOIN", False),
        ("TRANSFORMATION", "FILTER", False),
        (None, "SORT", False),
    ],
)
def test_column_lineage_shows_a_copy_only_with_no_join(world, way, of_rows, is_copy):
    def mapped(way):
        field = dataset("raw.paid") | {
            "field": "id",
            "transformations": [{"type": "DIRECT", "subtype": way}] * bool(way),
        }
        rows = field | {"transformations": [{"type": "INDIRECT", "subtype": of_rows}]}
        return dataset("mart.net", columnLineage={"fields": {"key": {"inputFields": [field]}}, "dataset": [rows]})

    world.ingest([run(-9, output=mapped("IDENTITY")), run(-8, output=mapped(way))])
    assert history(world, NET) == ({}, [], {"key": Copied(f"{DB}/raw.paid", "id")} if is_copy else {})


def test_atlas_executions_give_the_time_of_a_change(world):
    queries = [
        f"insert overwrite table t select a * {rate} from src where d = '2026-01-0{day}'"
        for day, rate in enumerate((2, 2, 3, 3), 1)
    ]
    export = {"entities": hive_process(*queries)}
    world.ingest(export)
    world.ingest(export)
    assert [(one.time.timestamp(), one.columns) for one in history(world, "mart.t@c").changes] == [(3.5, ("*",))]
