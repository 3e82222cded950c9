import io
import json
import zipfile

import pytest

from qss.model.errors import InvalidInput, TooLarge
from tests.samples import COUNTS, SAMPLES
from tests.world import qss

SAMPLE_FILES = sorted(SAMPLES.glob("atlas/*"))


def table(name, guid=None, created=1, dropped=None):
    return {
        "typeName": "hive_table",
        "guid": guid or name,
        "attributes": {"qualifiedName": name},
        "createTime": created,
        "updateTime": dropped or created,
        "status": "DELETED" if dropped else "ACTIVE",
    }


def process(inputs, outputs, updated=2, status="ACTIVE"):
    """A guid with a ! after it is a link that has ended."""
    links = {
        side: [
            {"guid": one.strip("!"), "relationshipStatus": "DELETED" if "!" in one else "ACTIVE"}
            for one in ends.split()
        ]
        for side, ends in (("inputs", inputs), ("outputs", outputs))
    }
    guid = f"load {outputs.strip('!')}"
    times = {"createTime": 2, "updateTime": updated}
    return {
        "typeName": "Process",
        "guid": guid,
        "status": status,
        "attributes": {},
        "relationshipAttributes": links,
    } | times


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member if isinstance(member, str) else json.dumps(member))
    return content.getvalue()


def test_an_export_that_was_unpacked_reads_as_its_zip(world, tmp_path):
    types = {"entityDefs": [{"name": "Sheet", "superTypes": ["DataSet"]}]}
    members = {f"{name}.json": {"entity": table(f"db.{name}", name) | {"typeName": "Sheet"}} for name in "ab"}
    export = zipped(**members, **{"atlas-typesdef.json": types, "load.json": {"entity": process("a", "b")}})
    zipfile.ZipFile(io.BytesIO(export)).extractall(tmp_path / "downloads" / "export")
    qss("ingest", tmp_path / "downloads")
    assert world.lineage() == {"db.a > db.b"}


def test_a_null_among_a_processes_links_costs_no_other_edge(world):
    entity = process("a", "b")
    entity["relationshipAttributes"]["inputs"].append(None)
    world.ingest({"entity": entity, "referredEntities": {name: table(name) for name in "ab"}})
    assert world.lineage() == {"a > b"}


@pytest.mark.parametrize("file", SAMPLE_FILES, ids=lambda file: file.name)
def test_every_sample_gives_its_live_edges(world, file):
    counts = COUNTS[f"atlas/{file.name}"]
    ended = counts["table_to_table_edges"] - counts["table_to_table_edges_active"]
    world.ingest(file.read_bytes())
    assert len(world.lineage()) == counts["dataset_edges_including_paths"] - ended
    assert world.ingest(file.read_bytes()).edges == 0


def test_an_export_with_a_sites_own_types_and_a_desktops_junk(world):
    types = {
        "entityDefs": [{"name": "Feed", "superTypes": ["DataSet"]}, {"name": "Cell", "superTypes": ["hive_column"]}]
    }
    feed, cell = table("a") | {"typeName": "Feed"}, table("a.id") | {"typeName": "Cell"}
    members = {
        "export/atlas-typesdef.json": types,
        "export/1.json": {"entity": feed, "referredEntities": {"a.id": cell}},
        "export/2.json": {"entity": process("a", "b"), "referredEntities": {"b": table("b")}},
        "export/atlas-export-order.json": ["1", "2"],
        "__MACOSX/export/._1.json": "\0junk",
    }
    world.ingest(zipped(**members))
    assert (set(world.listed()), world.lineage()) == ({"a", "b"}, {"a > b"})


@pytest.mark.parametrize("step", [1, -1])
def test_files_join_up_by_guid_in_any_order_and_the_newest_version_wins(world, step):
    files = [
        process("g1 g2", "g3"),
        process("g1 g2! g1!", "g3", updated=5),
        *(table(n, f"g{i}") for i, n in enumerate("abc", 1)),
    ]
    for entity in files[::step]:
        world.ingest({"entity": entity})
    assert (set(world.listed()), world.lineage()) == ({"a", "b", "c"}, {"a > c"})


def test_temporary_guids_mean_nothing_outside_their_message(world):
    for upstream, downstream in ("ab", "cd"):
        job = process("-1", "-2") | {"guid": "-3", "attributes": {"qualifiedName": f"load {downstream}"}}
        world.ingest({"entities": [table(upstream, "-1"), table(downstream, "-2"), job]})
    assert world.lineage() == {"a > b", "c > d"}


def test_a_process_that_atlas_deleted_with_its_last_output_still_carries_risk(world):
    stage = process("raw!", "staging!", updated=9, status="DELETED")
    world.ingest(
        {"entities": [table("raw"), table("staging", dropped=9), table("mart"), stage, process("staging!", "mart")]}
    )
    world.result("raw", "F")
    assert world.gate("mart").reasons[0].path == ["raw", "staging", "mart"]


def test_a_guid_is_an_alias_that_no_pattern_matches(world):
    guid = "f0000000-0000-4000-8000-000000000000"
    world.ingest(table("sales.t", guid))
    world.policy("domains: {finance: {datasets: ['f*']}}")
    assert world.show(guid).domain == "sales"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped(**{"1.json": "{"}), "1.json: line 1, column 2"),
        (zipped(**{"1.json": {"entity": table("a")}})[:-30], "not a readable zip file"),
        (zipped(**{"xl/workbook.xml": "<x/>"}), "not an Atlas export"),
        (zipped(**{"atlas-typesdef.json": {"entityDefs": [1]}}), "entityDefs"),
        ({"entities": [7]}, "expected an Atlas entity"),
        ({"entity": {"attributes": {}}}, "no typeName"),
        ({"entity": table("a") | {"attributes": {}}}, "the name of the hive_table a must not be empty"),
        ({"entity": process("", "") | {"attributes": {"inputs": [{}]}}}, "neither a guid nor a qualifiedName"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_file_is_refused(world, content, message):
    with pytest.raises(InvalidInput, match=message):
        world.ingest(content)


def test_a_zip_bomb_is_refused_unopened(world):
    with pytest.raises(TooLarge, match="unpacks to more than"):
        world.ingest(zipped(**{"1.json": " " * (129 * 2**20)}))
