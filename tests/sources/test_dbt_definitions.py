"""When a dbt model's SQL changed, by its manifests and the builds in its results."""

from datetime import timedelta
from random import Random
from unittest.mock import Mock

import pytest

from qss.lineage.definitions.versions import MAX_VERSIONS
from qss.model.definitions import Copied
from qss.model.limits import MAX_NAME, MAX_SQL
from qss.service.scheduler.column_maps import parse_rest
from qss.service.scheduler.retention import prune_when_due
from qss.sources import sql_text
from qss.sources.dbt import columns
from qss.sources.sql import outlines
from qss.store import tables
from tests.artifacts import manifest, metadata, model, node
from tests.definitions import changes, history
from tests.world import hours

NET = "db.main.net"


def query(rate=1.19, more=""):
    return f"select id, amount * {rate} as gross from db.main.raw {more}"


def project(at, sql, raw=None, macro="", kind="table", **config):
    net = model("net", kind, "raw", **config) | {"compiled_code": sql, "raw_code": raw or sql}
    net["depends_on"]["macros"] = ["macro.p.outer"]
    macros = {
        "macro.p.outer": {"macro_sql": "{{ inner() }}", "depends_on": {"macros": ["macro.p.inner", "macro.p.outer"]}},
        "macro.p.inner": {"macro_sql": macro},
    }
    document = manifest(node("source.p.raw"), net, at=at, macros=macros)
    document["metadata"]["adapter_type"] = "duckdb"
    return document


def results(at, sql=None, status="success", **arguments):
    timing = [{"name": "execute", "completed_at": hours(at)}]
    row = {"unique_id": "model.p.net", "status": status, "timing": timing, "compiled_code": sql}
    return {"metadata": metadata("run-results", at), "args": {"which": "run", **arguments}, "results": [row]}


def build(world, at, sql, target=None, **options):
    world.ingest(project(at, sql, **options))
    world.ingest(results(at, sql, target=target))


def test_a_change_is_dated_by_the_first_build_that_ran_with_it(world):
    build(world, -9, query())
    world.ingest(project(-8, query(119)))
    world.ingest(results(-8, query(119), "error"))
    world.ingest(results(-7, query(119), empty=True))
    assert changes(world, NET) == []
    world.ingest(results(-6, query(119)))
    build(world, -5, query(119))
    build(world, -4, query())
    assert changes(world, NET) == [(-6, "gross"), (-4, "gross")]
    known = history(world, NET, since=hours(-4))
    assert [one.description for one in known.changes] == ["the SQL of gross changed"]
    assert (known.known_since, known.copies) == ({"sql": hours(-9)}, {"id": Copied("db.main.raw", "id", True)})


def test_files_that_come_late_or_again_change_nothing(world):
    runs = {-9: query(), -7: query(), -6: query(), -5: query(119), -1: query(119)}
    for at in (-9, -6, -1, -5, -7, -9, -6, -5):
        build(world, at, runs[at])
    world.ingest(results(-7))
    assert changes(world, NET) == [(-5, "gross")]


def test_dates_that_dbt_fills_in_are_no_change_and_are_not_outlined_again(world, monkeypatch):
    raw = query(more="where day = '{{ run_started_at }}'")
    build(world, -9, query(more="where day = '2026-01-01'"), raw=raw)
    monkeypatch.setattr(outlines, "outline_sql", None)
    build(world, -8, query(more="where day = '2026-01-02'"), raw=f"{{# nightly #}}\n{raw.upper()} -- since 2020-01-01")
    assert changes(world, NET) == []


@pytest.mark.parametrize(
    ("before", "after", "affected"),
    [
        ({"sql": query(), "raw": "{{ var('rate') }}"}, {"sql": query(119), "raw": "{{ var('rate') }}"}, "gross"),
        ({"sql": query(more="where day > '2020-01-01'")}, {"sql": query(more="where day > '2025-01-01'")}, "*"),
        (
            {"sql": None, "raw": "{{ outer() }}", "macro": "1.19"},
            {"sql": None, "raw": "{{ outer() }}", "macro": "119"},
            "*",
        ),
        ({"sql": query(), "kind": "incremental"}, {"sql": query(), "kind": "incremental", "unique_key": "id"}, "*"),
        ({"sql": query()}, {"sql": query(), "post-hook": "delete from {{ this }}"}, "*"),
        ({"sql": query()}, {"sql": query(), "post-hook": "grant select on {{ this }} to bi", "tags": ["a"]}, None),
    ],
)
def test_variables_macros_written_dates_and_configuration_count(world, before, after, affected):
    build(world, -9, **before)
    build(world, -8, **after)
    assert changes(world, NET) == [(-8, affected)] * bool(affected)


def test_a_full_refresh_is_no_change_but_an_edit_of_either_branch_is(world):
    def night(at, is_full, rate=1.19, newer=">"):
        branch = f"where id {newer} (select max(id) from db.main.net)"
        raw = query(rate, f"{{% if is_incremental() %}} {branch} {{% endif %}}")
        build(world, at, query(rate, "" if is_full else branch), raw=raw, kind="incremental")

    for at, is_full in enumerate([True, False, True, False], -9):
        night(at, is_full)
    night(-4, False, 119)
    night(-3, True, 119)
    night(-2, True, 119, ">=")
    night(-1, False, 119, ">=")
    assert changes(world, NET) == [(-4, "gross"), (-2, "*")]
    assert history(world, NET).copies == {"id": Copied("db.main.raw", "id", False)}


def test_a_number_that_is_new_in_every_build_hides_only_its_own_column(world):
    for at in range(-9, -3):
        sql = f"select {at + 100} as batch, amount * {119 if at > -6 else 1.19} as gross from db.main.raw"
        build(world, at, sql, raw="{{ variables() }}")
    assert changes(world, NET) == [(-5, "gross")]


def test_another_target_has_a_history_of_its_own(world):
    for at in (-9, -7):
        build(world, at, query())
        build(world, at + 1, query(more="limit 10"), target="dev")
    assert changes(world, NET) == []
    assert history(world, NET).copies == {"id": Copied("db.main.raw", "id", False)}


def test_targets_with_the_longest_names_keep_their_histories_apart(world):
    long = "".join(map(chr, Random(1).sample(range(0x4E00, 0x9FFF), MAX_NAME - 1)))  # 3 bytes each, and no repeats
    for at, rate, target in [(-9, 1, "a"), (-8, 2, "b"), (-7, 1, "a"), (-6, 3, "b")]:
        build(world, at, query(rate), target=long + target)
    assert changes(world, NET) == [(-6, "gross")]


def test_sql_that_is_too_long_is_compared_without_being_read(world, monkeypatch):
    monkeypatch.setattr(sql_text, "_TOKENS", tokens := Mock(wraps=sql_text._TOKENS))
    for at, more in enumerate(["", "", "where id > 5"], -9):
        world.ingest(project(at, query(more=" " * MAX_SQL + more)))
        world.ingest(results(at))
    assert changes(world, NET) == [(-7, "*")]
    assert max(len(call.args[0]) for call in tokens.findall.call_args_list) <= MAX_SQL


def test_a_hook_ends_the_proof_of_copies(world):
    world.ingest(project(-9, query()))
    assert history(world, NET).copies.keys() == {"id"}
    build(world, -8, query(), **{"post-hook": "update {{ this }} set id = 0"})
    assert history(world, NET).copies == {}


def test_a_change_affects_all_columns_until_its_sql_is_parsed(world, monkeypatch):
    build(world, -9, query())
    with monkeypatch.context() as patch:
        patch.setattr(columns, "SQL_AT_ONCE", 0)
        build(world, -8, query(119))
    assert (changes(world, NET), history(world, NET).copies) == ([(-8, "*")], {})
    parse_rest(world.service, rest=0)
    assert changes(world, NET) == [(-8, "gross")]


def test_history_is_bounded_and_holds_no_sql(world):
    def stored(table):
        with world.service.store.read() as db:
            return db.execute(table.select()).all()

    for number in range(MAX_VERSIONS + 2):
        build(world, number - 100, query(f"{number} + length('secret')"))
    assert len(stored(tables.definitions)) == len(stored(tables.outlines)) == MAX_VERSIONS
    assert history(world, NET).known_since == {"sql": hours(-98)}
    assert "secret" not in str([stored(table) for table in tables.metadata.tables.values()])

    world.wait("30d")
    build(world, 30 * 24, query())
    world.service.retention = timedelta(days=10)
    prune_when_due(world.service)
    assert changes(world, NET) == [(30 * 24, "gross")]
    assert len(stored(tables.definitions)) == len(stored(tables.outlines)) == 2
