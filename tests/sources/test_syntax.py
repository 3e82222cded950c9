"""JSON as people edit it, and characters that no store can hold."""

import json

import pytest
import yaml

from qss.documents import operations as op
from qss.model.errors import InvalidInput
from qss.sources.syntax import json_documents, storable
from qss.sources.yaml_syntax import yaml_documents
from tests.artifacts import manifest, model
from tests.events import dataset, event
from tests.world import checks

FAILURE = json.dumps({"dataset": "a", "time": "2026-01-05T05:00:00Z", "checks": checks("F")})
PASS = json.dumps({"dataset": "a", "time": "2026-01-05T05:30:00Z", "checks": checks("P")})
EDGE = '{\n "upstream": "a",\n "downstream": "b"\n}'
COMMENT = "not valid JSON: JSON cannot hold comments"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"// owner: risk\n{EDGE}", f"line 1, column 1: {COMMENT}"),
        (f"\r\n/* one\r\n two */ // three\r\n[{EDGE}]", f"line 2, column 1: {COMMENT}"),
        (EDGE.replace('"a",', '"a", // source'), f"line 2, column 19: {COMMENT}"),
        (EDGE.replace('"b"', '/* was c */ "b"'), f"line 3, column 16: {COMMENT}"),
        (f"{EDGE}\n// end", f"line 5, column 1: {COMMENT}"),
        (EDGE.replace('"b"', '"b",'), "line 3, column 19: not valid JSON: .*comma"),
        (f"[{EDGE},\n\n]", "line 4, column 2: not valid JSON: .*comma"),
    ],
)
def test_a_comment_or_a_trailing_comma_is_named_with_its_line(world, text, message):
    with pytest.raises(InvalidInput, match=message):
        world.ingest(text)
    assert world.lineage() == set()


@pytest.mark.parametrize("text", ['// ours\n{"defaults": {}}', '{"defaults": {/* ours */ "decay": 1}}'])
def test_a_policy_in_json_is_told_of_its_comment(world, text):
    with pytest.raises(InvalidInput, match=rf"line 1, column \d+: {COMMENT}"):
        world.policy(text)


def test_slashes_in_a_string_or_a_title_are_no_comment(world):
    world.ingest(EDGE.replace('"a"', '"s3://lake/*,]"'))
    world.ingest("// exported\nupstream,downstream\nb,c\n")
    assert world.lineage() == {"s3://lake/*,] > b", "b > c"}


@pytest.mark.parametrize(
    "text", [f"/*\n{PASS}\n*/\n{FAILURE}", f"{FAILURE}\n[ /*\n{PASS}\n*/ ]", f"{FAILURE}/*\n{PASS}"]
)
def test_a_pass_that_is_commented_out_clears_nothing(world, text):
    assert (COMMENT in world.ingest(text).errors[0], world.holds("a")) == (True, True)


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("a\0b", r"a\u0000b"),
        ("\ud800", r"\ud800"),
        ("\udc00\ud800", r"\udc00\ud800"),
        ("\ud83d😀\\\0", "\\ud83d😀\\\\u0000"),
        (r"\ud800 \u0000 😀 é", r"\ud800 \u0000 😀 é"),
    ],
)
def test_only_nuls_and_lone_surrogates_are_spelt_out(given, kept):
    assert list(json_documents(json.dumps({given: [given]}))) == [(1, {kept: [kept]})]
    assert storable(given) == kept


def test_a_nul_in_yaml_is_spelt_out():
    assert yaml_documents(yaml.safe_dump({"a\0": ["\0"]})) == [{r"a\u0000": [r"\u0000"]}]


@pytest.mark.parametrize("odd", ["\0", "\ud800"], ids=ascii)
def test_such_a_character_loses_no_failure_and_breaks_no_answer(world, odd):
    lineage = {"fields": {f"y{odd}": {"inputFields": [dataset("a") | {"field": f"x{odd}"}]}}}
    world.ingest(event(["a"], [dataset("b", columnLineage=lineage)], job=f"j{odd}"))
    world.ingest(manifest(model(f"m{odd}", unique_key=odd) | {"compiled_code": f"select '{odd}' as a"}))
    world.result("a", [checks("F")[0] | {"name": f"c{odd}", "columns": [f"x{odd}"]}])
    assert (world.score().datasets, world.holds(inputs_of="b")) == (3, True)
    assert list(world.statuses("a")) == [storable(f"c{odd}")]
    assert json.loads(world.call(op.LINEAGE, columns=True).model_dump_json())["total"] == 1
