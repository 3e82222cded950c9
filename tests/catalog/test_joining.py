"""One mesh from many sources."""

import pytest

from qss.documents import operations as op
from tests.artifacts import manifest, node
from tests.events import event
from tests.sources.test_atlas_files import process, table
from tests.sources.test_odcs import contract
from tests.world import codes, qss


def atlas(upstream, *downstreams):
    return [*map(table, (upstream, *downstreams)), process(upstream, " ".join(downstreams))]


def reading(*tables):
    sources = [f"source.shop.{name}" for name in tables]
    return manifest(*map(node, sources), node("model.shop.report", *sources))


def test_each_edge_remembers_its_sources_and_a_named_list_replaces_its_own(world):
    def sources():
        return {edge.upstream.split("/")[-1]: edge.sources for edge in world.call(op.LINEAGE, sources=True).items}

    world.ingest(reading("a"))
    world.ingest(event(["db.main.a"], ["db.main.report"]))
    world.ingest("upstream,downstream\ndb.main.a,db.main.report\nb,db.main.report", source="wiki")
    assert sources() == {"db.main.a": ["dbt:shop", "openlineage", "plain:wiki"], "b": ["plain:wiki"]}
    world.ingest("upstream,downstream\nc,db.main.report", source="wiki")
    assert sources() == {"db.main.a": ["dbt:shop", "openlineage"], "c": ["plain:wiki"]}


def test_one_source_name_cannot_cover_two_files(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(f"upstream,downstream\n{name},c")
    assert "replace the last" in qss("ingest", tmp_path, "--source", "wiki", status=2).stderr


@pytest.mark.parametrize(
    ("upper", "key"),
    [
        (atlas("core.top@prod", "main.a@prod"), "aliases"),
        (atlas("core.top@prod", "main.a@prod", "main.b@prod"), "rewrite"),
        (atlas("core.top@prod", "MAIN.A@prod", "MAIN.B@prod"), "rewrite"),
        (event(["core.top"], ["hive://meta/main.a", "hive://meta/main.b"]), "rewrite"),
        (event(["core.top"], ["pg://live/db.main.a", "pg://test/db.main.a"]), "aliases"),
        ([{"upstream": "core.top", "downstream": name} for name in "ab"], "aliases"),
    ],
)
def test_the_doctors_lines_join_what_did_not_match(world, upper, key):
    world.ingest(upper)
    world.ingest(reading("a", "b"))
    world.result("core.top", "F")
    assert not world.holds("report")
    finding = world.findings("unjoined_names")[0]
    assert (finding.level, finding.fix.split()[1]) == ("warning", f"{key}:")
    world.policy(finding.fix)
    assert world.holds("report")
    assert finding not in world.findings("unjoined_names")


def test_tables_of_one_name_in_other_schemas_are_no_finding_and_in_other_databases_a_note(world):
    world.ingest(reading("a", "b"))
    world.edges("db.other.a > copy.main.b")
    assert [(one.level, one.datasets) for one in world.findings("unjoined_names")] == [
        ("note", ["db.main.b", "copy.main.b"])
    ]


@pytest.mark.parametrize(("name", "code"), [('main."ordrs": #1', "unmatched_name"), ("orders", "ambiguous_name")])
def test_the_doctors_lines_place_a_result(world, name, code):
    world.edges("main.orders > x.report", "zone.orders > x.report")
    world.result(name, "f")
    world.policy(world.findings(code)[0].fix)
    assert world.show("main.orders").cqs == 0


def test_the_doctors_lines_place_a_contract(example):
    example.ingest(contract(("minTrustScore", 90), name="risk.exposures"))
    example.policy(example.findings("unmatched_contract")[0].fix)
    assert [promise.status for promise in example.show("risk.exposure").promises] == ["broken"]


def test_the_doctor_gives_the_share_without_lineage(example):
    example.result("risk.exposures", "p")
    printed = qss("doctor").stdout
    assert "20.0% of the datasets have no lineage" in printed
    assert '"risk.exposure": ["risk.exposures"]' in printed


def test_the_gate_warns_below_a_name_that_could_not_be_joined(world):
    def warnings():
        return codes(world.gate("report").warnings)

    world.ingest([reading("a"), event(["core.top"], ["pg://live/db.main.a"])])
    assert "unjoined" not in warnings()
    world.ingest(event(["pg://live:5432/db.main.a"], job="peek"))
    assert "unjoined" in warnings()
    world.policy(world.findings("unjoined_names")[0].fix)
    assert "unjoined" not in warnings()
