"""Last by its name, because it restarts Atlas with a search index that lags, as a production one does."""

import os
import time

import pytest

from qss.documents import operations as op
from tests.integration.conftest import GIVEN_URL, atlas_server

pytestmark = pytest.mark.services


@pytest.mark.skipif(
    bool(GIVEN_URL) and not os.environ.get("TEST_ATLAS_LAGS"), reason="set TEST_ATLAS_LAGS if that server's search lags"
)
def test_the_gate_sees_what_search_does_not_and_a_later_pull_misses_nothing(world, hook, connect):
    # A new server has just written all its types, and a search that reaches back to them outlasts the lag.
    hook = connect("service", overlap="15s")
    if not GIVEN_URL:
        atlas_server("start", ATLAS_INDEX_LAG_MS="30000")

    def settled():
        hook.tables(marker := f"marker{time.monotonic_ns()}")
        for _ in range(120):
            if hook.guids[marker] in {one["guid"] for one in hook.search("hive_table")}:
                return
            time.sleep(0.5)
        pytest.fail("search never caught up")

    # Whatever lag is asked for, this index catches up within 5 s. So try until all of it happens in that time.
    for attempt in range(10):
        source, middle, last, apart, new = (f"try{attempt}.{name}" for name in ("a", "b", "c", "apart", "new"))
        hook.chain(source, middle, last)
        hook.tables(apart)
        settled()
        world.call(op.ATLAS_PULL)
        settled()
        indexed = len(hook.search("ge_validation_result"))
        hook.result(source, "F")
        hook.result(apart, "F")
        hook.tables(new)
        hook.job(f"{new}:load", last, new)
        assert world.gate(inputs_of=last, pull=True).reasons[0].cause == hook(source)
        assert world.holds(hook(new), pull=True)
        if len(hook.search("ge_validation_result")) == indexed:
            break
    else:
        pytest.fail("search never lagged for long enough")
    assert not world.holds(hook(apart))

    settled()
    report = world.call(op.ATLAS_PULL)
    assert (report.full, report.results, world.holds(hook(apart))) == (False, 1, True)
