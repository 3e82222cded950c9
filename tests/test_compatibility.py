"""Each release's store still opens whole, and nothing of its interface has gone."""

import json
import sqlite3
from contextlib import closing

import pytest

from qss.store import thinning
from tests import release
from tests.world import World

releases = pytest.mark.parametrize("folder", sorted(release.RELEASED.iterdir()), ids=lambda folder: folder.name)


def as_far_as(new, old):
    """Without the fields that have been added since."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: as_far_as(new[key], old[key]) for key in old.keys() & new.keys()}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(as_far_as, new, old))
    return new


@releases
def test_its_store_gives_the_same_answers_after_every_migration(folder, tmp_path):
    with closing(sqlite3.connect(tmp_path / "released.db")) as db:
        db.executescript((folder / "store.sql").read_text())
    world, recorded = World(f"sqlite:///{tmp_path}/released.db"), json.loads((folder / "answers.json").read_text())
    world.now = release.NOW
    given = release.answers(world, recorded.pop("token"))
    assert [question for question, answer in recorded.items() if answer.get("total") == 0 or "code" in answer] == []
    assert as_far_as(given, recorded) == recorded
    assert world.score().changed == 0
    world.result("orders", "F", suite="new")
    assert "db.main.orders" in world.incidents()
    with world.service.store.read() as db:
        thins, last_thinned = thinning.schedule(db)
    assert thins == bool(last_thinned) == (folder.name != "0.1.0"), "an upgrade turns thinning neither on nor off"


@releases
def test_nothing_of_its_interface_has_been_removed(folder, world):
    promised = [line for file in folder.glob("interface*.txt") for line in file.read_text().splitlines()]
    assert sorted(set(promised) - set(release.interface(world.service))) == []
