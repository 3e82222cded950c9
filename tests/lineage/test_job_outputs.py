"""A run replaces only the edges into what it wrote, however that is spelt."""

from itertools import permutations

import pytest

from qss.model.paths import plain_path, split_partition
from qss.store import tables
from tests.events import asserted, edges, event
from tests.service.test_scoring_runs import rows
from tests.world import hours


def child(source, output, at, parent, **options):
    return event([source], [output], at=at, parent={"run": {"runId": parent}}, **options)


def test_one_job_with_many_outputs_in_any_order(world):
    for number, order in enumerate(permutations(range(3))):
        story = [("old", "x", -9), ("b", "y", -8), ("a", "x", -7)]
        for source, output, at in (story[step] for step in order):
            world.ingest(event([f"{source}{number}"], [f"{output}{number}"], at=at, job=f"job {number}"))
    assert edges(world) == {edge for n in range(6) for edge in (f"a{n} > x{n}", f"b{n} > y{n}")}


@pytest.mark.parametrize("order", [1, -1])
def test_the_writes_of_one_parent_run_add_up_until_the_next(world, order):
    story = [child("old", "t", -9, "monday"), child("a", "t", -8, "tuesday"), child("b", "t", -7, "tuesday")]
    for one in story[::order]:
        world.ingest(one)
    assert edges(world) == {"a > t", "b > t"}
    world.ingest(child("c", "t", -6, "wednesday"))
    assert edges(world) == {"c > t"}


def test_a_run_that_turns_out_to_have_failed_gives_back_what_it_replaced(world):
    world.ingest([event(["a"], ["t"], at=-9), event(["b"], ["t"], at=-8, run="r")])
    world.ingest(event([], [], "FAIL", at=-7, run="r"))
    assert edges(world) == {"a > t", "b > t"}


def test_what_is_kept_of_a_job_does_not_grow_with_its_runs(world):
    for at in range(-40, 0):
        world.ingest(event(["a"], ["t"], "COMPLETE" if at < -20 else "FAIL", at=at))
    with world.service.store.read() as db:
        assert len(db.execute(tables.job_outputs.select()).one().writes) == 4
    assert rows(world, tables.runs) == 40


@pytest.mark.parametrize(
    ("name", "plain", "partition"),
    [
        ("s3a://lake//silver/sales/", "s3://lake/silver/sales", None),
        ("s3://lake/sales/dt=1/region=eu/part-0.parquet", "s3://lake/sales", "dt=1/region=eu"),
        ("s3://lake/env=prod/sales", "s3://lake/env=prod/sales", None),
        ("s3://lake/dt=1", "s3://lake/dt=1", None),
        ("file//lake/t/dt=1/", "file:///lake/t", "dt=1"),
        ("file:/lake/t", "file:///lake/t", None),
        ("postgres://db/a=b", "postgres://db/a=b", None),
        ("filed/away", "filed/away", None),
    ],
)
def test_the_plain_spelling_of_a_path(name, plain, partition):
    assert (plain_path(name), split_partition(name)[1]) == (plain, partition)


@pytest.mark.parametrize(
    ("namespace", "name"),
    [("s3a://lake", "silver/sales"), ("s3://lake", "/silver/sales/"), ("s3://lake", "silver/sales/dt=1")],
)
def test_the_spellings_of_a_path_are_one_dataset(world, namespace, name):
    world.ingest(event(["a.src"], [{"namespace": "s3://lake", "name": "silver/sales"}], job="write"))
    world.ingest(event([{"namespace": namespace, "name": name}], ["b.out"], job="read"))
    world.result("s3n://lake/silver/sales", "F")
    assert (len(world.listed()), world.holds(inputs_of="b.out"), world.holds(f"{namespace}/{name}")) == (3, True, True)
    world.result("s3://lake/silver/sales/", "P")
    assert not world.holds(inputs_of="b.out")


def test_paths_that_differ_in_letter_case_stay_apart(world):
    world.edges("s3://lake/Sales > a", "s3://lake/sales > b")
    world.result("s3://lake/Sales", "F")
    assert world.held("a", "b") == {"a"}


def test_a_pass_in_one_partitions_folder_leaves_anothers_failure(world):
    world.policy("defaults: {checks: [{dataset: 's3://lake/sales/*', gating: true}]}")
    for at, (day, passed) in enumerate([(1, False), (2, True)]):
        world.ingest(event([asserted("x", passed) | {"namespace": "s3://lake", "name": f"sales/dt={day}"}], at=at - 9))
        world.result(f"s3://lake/plain/dt={day}", "P" if passed else "F", time=hours(at - 9))
    assert (world.show("s3://lake/sales").blocked, world.holds("s3://lake/plain")) == (True, True)
