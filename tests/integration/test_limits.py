"""Outsized input is refused, or handled, within a cap on memory and on processor time."""

import gzip
import io
import json
import resource
import zipfile

import pytest

from tests.events import event
from tests.world import checks, qss, qss_json

pytestmark = pytest.mark.services

GIB = 2**30


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (GIB, GIB))
    resource.setrlimit(resource.RLIMIT_CPU, (120, 120))


def zip_bomb(mebibytes=130):
    content = io.BytesIO()
    with (
        zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.json", "w") as member,
    ):
        for _ in range(mebibytes):
            member.write(b" " * 2**20)
    return content.getvalue()


def zip_that_lies():
    """Its member says that it has 10 bytes, and unpacks to more than the cap on memory."""
    content = bytearray(zip_bomb(1100))
    size_at = content.rindex(b"PK\x01\x02") + 24
    content[size_at : size_at + 4] = (10).to_bytes(4, "little")
    return content


def laughs():
    levels = [f"k{level + 1}: &k{level + 1} [{', '.join([f'*k{level}'] * 9)}]" for level in range(30)]
    return "\n".join(["k0: &k0 [x]", *levels]).encode()


BOMBS = {
    "gzip": (lambda: gzip.compress(b" " * 2**24) * 256, "larger than the limit"),
    "zip": (zip_bomb, "unpacks to more than"),
    "zip that lies": (zip_that_lies, "not a readable zip"),
    "yaml aliases": (laughs, "aliases are limited"),
    "yaml nesting": (lambda: b"a: " + b"[" * 100_000, "nesting"),
    "json nesting": (lambda: b"[" * 1_000_000, "nested too deeply"),
    "json of empty objects": (lambda: gzip.compress(b"[" + b"{}," * 40_000_000 + b"{}]", 1), "values"),
    "bad items": (lambda: json.dumps(event() | {"inputs": [0] * 300_000}).encode(), "inputs[0]: must be"),
    "parts": (lambda: json.dumps(event() | {"inputs": [{}] * 2_000_000}).encode(), "400,000 objects"),
    "checks": (lambda: json.dumps({"dataset": "t", "checks": checks("p" * 50_001)}).encode(), "limited to 50,000"),
}


@pytest.mark.parametrize("kind", BOMBS)
def test_bombs_are_refused(kind, tmp_path):
    make, said = BOMBS[kind]
    (tmp_path / "bomb").write_bytes(make())
    assert said in qss("ingest", tmp_path / "bomb", status=1, preexec_fn=capped).stderr


@pytest.mark.parametrize(
    ("edges", "reach"),
    [(lambda: ((n, n + 1) for n in range(100_000)), 100_000), (lambda: ((n, 10) for n in range(50_001) if n != 10), 1)],
    ids=["a chain 100,000 deep", "50,000 parents"],
)
def test_extreme_lineage_is_handled(edges, reach, tmp_path):
    (tmp_path / "edges.csv").write_text(
        "upstream,downstream\n" + "".join(f"a.t{up},a.t{down}\n" for up, down in edges())
    )
    (tmp_path / "result.json").write_text(json.dumps({"dataset": "a.t0", "checks": checks("F")}))
    qss("ingest", tmp_path / "edges.csv", tmp_path / "result.json", preexec_fn=capped)
    assert qss_json("gate", "--inputs-of", "a.t10", status=3, preexec_fn=capped)["reasons"][0]["cause"] == "a.t0"
    assert qss_json("impact", "a.t0", preexec_fn=capped)["reach"] == reach
    assert len(qss_json("lineage", "a.t10", preexec_fn=capped)) >= 50_000
