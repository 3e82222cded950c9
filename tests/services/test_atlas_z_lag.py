"""Last by its name, because it restarts Atlas with a search index that lags, as a production one does."""

import time

import pytest

from qss.model import operations as op
from tests.services.conftest import atlas_server
from tests.world import qss_json

pytestmark = pytest.mark.services


def test_the_gate_sees_what_search_does_not_and_a_later_pull_misses_nothing(world, hook):
    hook.chain("a.source", "b.middle", "c.report")
    hook.tables("d.apart")
    world.score()
    atlas_server("start", ATLAS_INDEX_LAG_MS="30000")

    def settled():
        hook.tables(marker := f"marker{time.monotonic_ns()}")
        for _ in range(120):
            if hook.guids[marker] in {one["guid"] for one in hook.search("hive_table")}:
                return
            time.sleep(0.5)
        pytest.fail("search never caught up")

    world.call(op.ATLAS_PULL)
    settled()  # so the next commit of the index is a whole lag away
    hook.result("a.source", "F")
    hook.result("d.apart", "F")
    hook.tables("e.new")
    hook.job("e.new:load", "c.report", "e.new")
    assert world.call(op.ATLAS_PULL).results == 0
    assert qss_json("gate", "--inputs-of", "c.report", "--pull", status=3)["reasons"][0]["cause"] == hook("a.source")
    assert world.holds(hook("e.new"), pull=True)
    assert hook.search("ge_validation_result") == []
    assert not world.holds(hook("d.apart"))

    settled()
    report = world.call(op.ATLAS_PULL)
    assert (report.full, report.results, world.holds(hook("d.apart"))) == (False, 1, True)
