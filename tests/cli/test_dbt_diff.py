"""`qss dbt diff`: its files, its exit status and its comment."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest
from markdown_it import MarkdownIt

from qss.cli.dbt.diff_comment import comment
from qss.documents.dbt_diff import DiffRequest, ManifestDiff, NotJudged, Reader, TableChange, WeakerTest
from tests.pull_requests import diff, exposure, model, project
from tests.world import qss, qss_json

BOARD = exposure("board", "a")
OLD, NEW = project(model("a", "select 1 as id, 2 as tax", True), BOARD), project(model("a", "select 1 as id"), BOARD)


@pytest.fixture
def files(tmp_path):
    (tmp_path / "old.json.gz").write_bytes(gzip.compress(json.dumps(OLD).encode()))
    (tmp_path / "target").mkdir()
    (tmp_path / "target/manifest.json").write_text(json.dumps(NEW))
    return "dbt", "diff", tmp_path / "old.json.gz", tmp_path / "target"


def test_with_no_store_it_says_so_and_creates_none(files, tmp_path):
    assert "No other team's readers were seen" in qss(*files, status=3).stdout
    assert qss_json(*files, "--fail-on", "certain")["outcome"] == "may_break"
    assert not (tmp_path / "qss.db").exists()


def test_a_server_and_a_local_store_answer_alike_and_store_nothing(files, world, request, monkeypatch, tmp_path):
    monkeypatch.setenv("QSS_DATABASE_URL", f"sqlite:///{tmp_path}/local.db")
    (tmp_path / "edges.csv").write_text(edges := "upstream,downstream\ndb.main.a,x.y\n")
    qss("ingest", files[2], tmp_path / "edges.csv")
    with closing(sqlite3.connect(tmp_path / "local.db")) as db:
        before = list(db.iterdump())
        local = qss_json(*files, status=3)
        assert list(db.iterdump()) == before
    world.ingest(OLD)
    world.ingest(edges)
    request.getfixturevalue("server")
    assert qss_json(*files, status=3) == local
    assert [one["name"] for one in local["readers"]] == ["x.y", "board"]


def test_a_file_that_cannot_be_read_is_a_failure(files, tmp_path):
    (tmp_path / "cut.json").write_text(json.dumps(NEW)[:50])
    assert "cut.json: " in qss(*files[:3], tmp_path / "cut.json", status=1).stderr
    (tmp_path / "empty").mkdir()
    assert "holds no manifest.json" in qss(*files[:3], tmp_path / "empty", status=1).stderr


def test_a_table_of_the_comment_has_no_empty_column():
    assert "| Table | Change | Removed |\n" in comment(diff(OLD, NEW))


def test_a_change_that_is_not_judged_says_so_first():
    lines = comment(diff([model("a", "select {{ x() }}")], [model("a", "select {{ y() }}")])).splitlines()
    assert lines[0] == "## This change could not be judged in full"


def everywhere(name, number=1):
    """An answer with the name in each of its fields."""
    names = [f"{name}{n}" for n in range(min(number, 9))]
    some = [f"{n}{name}" for n in range(number)]
    table = {"edits": names, "removed": names, "changed": names, "added": names, "renamed": dict.fromkeys(names, name)}
    reader = {"kind": "table", "owners": names, "reads": name, "columns": names, "assumed": name}
    request = DiffRequest(
        project=name,
        tables=[TableChange(unique_id=one, name=one, **table) for one in some],
        new_tables=some,
        readers=[
            Reader(name=effect + one, effect=effect, **reader) for one in some for effect in ("removed", "changed")
        ],
        tests=[WeakerTest(unique_id=one, name=one, on=names, changes=names, failing=True) for one in some],
        not_judged=[NotJudged(name=one, reason=name) for one in some],
        notices=some,
    )
    return ManifestDiff.of(request, saw_other_teams=False)


def test_names_stay_text_in_the_comment():
    def structure(name):
        tokens = MarkdownIt("commonmark").enable("table").parse(comment(everywhere(name)))
        parts = [part for token in tokens for part in token.children or ()]
        assert not any("@" in part.content for part in parts if part.type == "text")
        return [one.type for one in (*tokens, *parts) if one.type not in ("text", "code_inline")]

    assert structure("a|b `c` [d](e) <img src=f> @team **g**\n\n# h\\") == structure("plain")


@pytest.mark.parametrize("name", ["orders", "`" * 500, "<" * 500, "界" * 500], ids=lambda name: name[:6])
def test_the_comment_fits_a_pull_request_and_counts_what_it_leaves_out(name):
    text = comment(everywhere(name, 50))
    assert len(text.encode()) < 65_536
    assert text.count("(50)") == text.count("more, which `--json` lists") == 5
