"""Whether a suspect table has been built from the fault yet."""

from tests.causes.pipeline import JOBS, Pipeline, check, full, mart
from tests.events import job

WEEKLY = JOBS | {"e.weekly": ["a.raw:x>x"], "e.daily": ["e.weekly:x>x"]}


def test_a_table_that_was_not_built_from_an_anomaly_is_labelled_not_yet(world):
    Pipeline(world, WEEKLY, ["a.raw"]).night(profiles={"a.raw": {"x": 0.4}}, skip=["e.weekly"])
    labels = {name: world.show(full(name)).upstream_anomalies[0].exposure for name in ("b.stg", "e.weekly", "e.daily")}
    assert labels == {"b.stg": "exposed", "e.weekly": "not_yet", "e.daily": "not_yet"}


def test_so_is_one_that_was_not_built_from_a_likely_cause(world):
    Pipeline(world, WEEKLY, ["a.raw"]).night({"c.mart": mart("failed")}, {"a.raw": {"x": 0.001}}, skip=["e.weekly"])
    labels = {name: world.show(full(name)).suspected[0].exposure for name in ("a.raw", "b.stg", "e.daily")}
    assert labels == {"a.raw": "exposed", "b.stg": "exposed", "e.daily": "not_yet"}


def test_late_data_has_not_reached_a_table_that_was_not_due(world):
    def fresh(status):
        return {"a.raw": [check("freshness", "x", status, dimension="timeliness")]}

    pipeline = Pipeline(world, WEEKLY)
    for night in range(17):
        pipeline.night(fresh("passed"), skip=[] if night % 7 == 0 else ["e.weekly"])
    pipeline.night(fresh("failed"), skip=["b.stg", "e.weekly"])
    labels = {name: world.show(full(name)).upstream_risks[0].exposure for name in ("b.int", "e.weekly", "e.daily")}
    assert labels == {"b.int": "unknown", "e.weekly": "not_yet", "e.daily": "not_yet"}


def test_a_weekly_table_stays_suspect_after_an_anomaly_until_it_is_rebuilt(world):
    pipeline = Pipeline(world, WEEKLY, ["a.raw"])
    for _ in range(7):
        pipeline.night(skip=["e.weekly"])
    pipeline.night(profiles={"a.raw": {"x": 0.4}})
    assert pipeline.night(skip=["e.weekly"]).suspects() == {"e.weekly", "e.daily"}
    warnings = {one.code: one.message for one in world.gate(full("e.weekly")).warnings}
    assert f"was last built while {full('a.raw')} had an anomaly" in warnings["suspect"]
    assert pipeline.causes("e.weekly") == ["a.raw"]
    assert pipeline.night().suspects() == set()


def test_so_does_one_that_was_built_while_its_input_was_late(world):
    pipeline = Pipeline(world)
    for _ in range(14):
        pipeline.night()
    pipeline.night(skip=["a.raw"])
    world.wait("8h")
    world.ingest(job("a.raw", *JOBS["a.raw"], run="late") | {"eventTime": world.now.isoformat()})
    assert pipeline.suspects() == set(JOBS) - {"a.raw"}
    assert pipeline.night().suspects() == set()
