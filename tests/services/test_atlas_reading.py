"""Reading leaves Atlas as it was."""

import pytest

from tests.world import qss_json

pytestmark = pytest.mark.services


def test_doctor_leaves_the_scores_in_atlas(world, hook):
    hook.tables("t")
    hook.result("t", "pf")
    world.score()
    before = hook.entity("t")
    assert qss_json("doctor")["ok"]
    assert (hook.scores("t").get("cqs"), hook.entity("t")) == (50, before)
