"""Reading only some of a dataset's many partitions changes no answer."""

from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from qss.catalog.datasets import Catalog
from qss.checks.quality import Record, assess, judged
from qss.checks.windows import windows_in
from qss.model.records import Check, Dataset, Result, Retirement
from qss.policy.rules import Policy
from qss.service.intake.results import store_results
from qss.store import tables
from qss.store.mesh import results, unsettled
from tests.world import START, checks, hours

NAMES = ["t", "alias"]
POLICY = Policy.model_validate({"defaults": {"partition_window": "20d", "checks": [{"pass_percent": 99}]}})
CATALOG = Catalog.of([Dataset("plain", "t", aliases=("alias",))], dict.fromkeys(NAMES), [], POLICY)

PASS, OTHER = Check("a", (), "passed", gating=True), Check("b", (), "passed")
USUAL_CHECKS = [[PASS, OTHER], [PASS._replace(rows_checked=5), OTHER], [PASS], [PASS._replace(status="failed"), OTHER]]
RARE_CHECKS = [
    [],
    [PASS._replace(status="skipped"), OTHER],
    [PASS._replace(rows_checked=0), OTHER],
    [PASS._replace(rows_checked=5, rows_failed=1), OTHER],
    [PASS._replace(ran_at=0), OTHER],
]


def mostly(usual, *rare):
    return st.sampled_from([usual] * 12 + [*rare])


RESULTS = st.fixed_dictionaries(
    {
        "dataset": mostly(*NAMES),
        "suite": mostly("s", "other"),
        "time": st.sampled_from([*range(12), 25, 31, 36]).map(lambda day: START + timedelta(days=day)),
        "checks": st.sampled_from(USUAL_CHECKS * 4 + RARE_CHECKS),
        "partition": st.sampled_from([*"123456789", None]),
        "partial": mostly(False, True),
        "run": mostly(None, "r", "r"),
        "empty_batch": mostly(False, True),
        "data_source": mostly(None, "dev", "prod"),
        "sampled": mostly(False, True),
    }
)


def shown(found, retirements):
    quality, current, rules, _ = assess(CATALOG, 0, Record(found, retirements), POLICY, hours(24 * 40))
    return quality, sorted(current, key=repr), rules


def windows(history, retirements, failures):
    history = [one for one in history if not any(retirement.covers(one) for retirement in retirements)]
    return windows_in([(one, judged(CATALOG, 0, one, (), (), POLICY, one.time)) for one in history], failures)


def test_the_shortened_reading_gives_the_same_answers_as_every_row(world):
    @settings(max_examples=25, deadline=None, derandomize=True)
    @given(st.lists(st.lists(RESULTS, min_size=1, max_size=4), min_size=5, max_size=10), st.integers(0, 30))
    def agrees(arrivals, retired_after):
        every, retirements = [], []
        with world.service.store.write() as db:
            for step, some in enumerate(arrivals):
                new = [Result(f"{step}.{n}", received_at=hours(step), **fields) for n, fields in enumerate(some)]
                store_results(db, new)
                every += new
                if step == retired_after:
                    retirements = [Retirement(name, hours(step), "s") for name in NAMES]
                    results.add_retirements(db, retirements)
                read, needed = results.to_assess(db, [(NAMES, retirements)]), results.needed_for(db, NAMES)
                short, full = ([one for name in NAMES for one in by.get(name, ())] for by in (read, needed))
                assert shown(short, retirements) == shown(full, retirements)
                # A pass that names no data source is put aside by a newer one on `dev`. An older failure on `prod`
                # that arrives after that holds until `prod` passes, though that first pass would have ended it.
                mixes_sources = len({one.data_source for one in every}) == 3
                if all(one.dataset == "t" for one in every) and not mixes_sources:
                    assert shown(short, retirements)[1:] == shown(every, retirements)[1:]
            failures = shown(short, retirements)[0].failures
            short, full = (unsettled.results_since_failure(db, NAMES, trusting) for trusting in (True, False))
            assert windows(short, retirements, failures) == windows(full, retirements, failures)
            db.rollback()

    agrees()


def passed(world, days):
    world.now = hours(24 * 100)
    world.ingest([{"dataset": "t", "checks": checks("PP"), "time": hours(24 * n), "partition": f"d{n}"} for n in days])


def partitions_read(world):
    with world.service.store.read() as db:
        return [one.partition for one in results.to_assess(db, [(["t"], ())])["t"]]


def test_of_many_passed_partitions_only_the_newest_is_read(world):
    passed(world, range(20))
    passed(world, [20])
    assert partitions_read(world) == ["d20"]
    world.result("t", "FP", time=hours(24 * 21), partition="d20")
    assert partitions_read(world) == ["d19", "d20"]
    assert world.holds("t")


def test_a_failure_is_dated_without_reading_the_partitions_that_passed_since(world):
    passed(world, [0, 1, 2, *range(4, 20)])
    world.result("t", "FP", time=hours(24 * 3), partition="d3")
    with world.service.store.read() as db:
        assert [one.partition for one in unsettled.results_since_failure(db, ["t"], True)] == ["d2", "d3", "d19"]


def test_unread_partitions_are_put_aside_when_they_leave_the_window(world):
    passed(world, range(5))
    passed(world, [33])
    with world.service.store.read() as db:
        assert set(db.scalars(select(tables.results.c.partition).where(tables.results.c.needed))) == {"d3", "d4", "d33"}


def test_retiring_the_newest_partition_brings_out_the_one_before(world):
    passed(world, range(5))
    world.retire("t", partition="d4")
    assert {check.partition for check in world.show("t").checks} == {"d3"}
