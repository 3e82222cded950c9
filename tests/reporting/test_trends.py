from datetime import timedelta

from qss.documents import operations as op
from qss.service.advice import column_coverage
from tests.reporting.timelines import report, result, text
from tests.world import hours, new_process


def falling(world, hour, **query):
    listed = report(world, hour, **query).trust.falling.items
    return [(one.domain, one.earlier, one.now, one.fell, one.compared) for one in listed]


def test_trust_is_compared_over_the_datasets_that_had_a_score_at_both_ends(world):
    for dataset in ("a.one", "a.two", "b.one", "c.one"):
        result(world, 0, dataset, "pf" if dataset == "c.one" else "pp")
    result(world, 30, "a.one", "pf")
    result(world, 30, "a.new", "pp")  # it would hide a part of the fall
    result(world, 30, "b.new", "ff")  # it would make up one
    result(world, 30, "c.one", "pp")
    result(world, 30, "d.new", "ff")
    assert falling(world, 40, since="1d") == [("a", 100, 75, 1, 2)]
    assert falling(world, 40, since="1d", domain="b") == falling(world, 40, since="5h") == []
    said = text(world, 40, since="1d")
    assert said.endswith("- `a`: from 100.00 to 75.00; 1 of 2 datasets fell\n\nNo earlier figure for 1 more domain.")
    assert "## Trust\n\nNo earlier figure" in text(world, 40)


def test_retention_keeps_the_score_that_a_fall_is_measured_from(world):
    world.service.retention = timedelta(days=10)
    result(world, 0, "a.t", "pf")
    result(world, 1, "a.t", "pp")
    result(world, 24 * 30, "a.t", "ff")
    result(world, 24 * 32, "b.t", "p")
    assert falling(world, 24 * 32) == [("a", 100, 0, 1, 1)]


def test_coverage_is_beside_the_last_figure_from_before_the_period_or_beside_none(world):
    world.edges("a.one > a.two > a.three > b.one")
    result(world, 0, "a.one", "p")
    first = report(world, 1).coverage
    assert (first.of_datasets.earlier, first.of_columns.earlier) == (None, None)
    assert "Datasets with a score: 1 of 4 (25.0%); no earlier figure" in text(world, 1)

    result(world, 100, "b.one", [{"name": "in range", "status": "passed", "columns": ["x"]}])
    later = report(world, 170).coverage
    assert (later.scored, later.checked, later.of_columns.earlier) == (2, 1, first.of_columns.now)
    assert later.of_columns.now.share > later.of_columns.earlier.share
    assert "2 of 4 (50.0%); up from 25.0% on 2026-01-05" in text(world, 170)

    of_b = report(world, 170, domain="b").coverage
    assert (of_b.of_datasets.earlier.share, of_b.of_datasets.now.share) == (0, 1)
    assert (of_b.of_columns.earlier.share, of_b.of_columns.now.share) == (0, 0.25)  # one column of at least four


def test_a_large_mesh_is_not_surveyed_and_its_old_figure_is_not_passed_off_as_new(example, monkeypatch):
    monkeypatch.setattr(column_coverage, "LARGE", 1)
    assert report(example, 1).coverage.of_columns.now is None
    assert example.service.shared.coverage.survey is None
    example.call(op.COVERAGE)
    assert report(new_process(example), 50).coverage.of_columns.now.as_of == hours(1)
    assert "Columns checked: no figure from this period" in text(example, 200)
