from random import Random

import pytest

from qss.simulator.company.faults import Fault
from qss.simulator.company.nights import FAULT
from qss.simulator.evaluation import report
from qss.simulator.evaluation.added_checks import Experiment, Missed, prepare
from qss.simulator.evaluation.cases import World, run_case
from qss.simulator.evaluation.judging import GAPS, GX_ALONE, NO_PROFILES, PROFILES, Rows, judge


@pytest.fixture(scope="module")
def findings(simulation, history):
    """Rows of sales.t0 are loaded twice, and a check on lending.t1 fails. With lineage missing, nothing joins them."""
    company, chance = simulation.company, Random(0)
    fault = Fault("duplicates", ("sales.t0",), "", "INSERT INTO sales.t0 FROM sales.t0")
    case = run_case(simulation, [fault], chance, recovering=True)
    known_edges = [edge for edge in company.edges if edge.upstream != "lending.t1"]
    return report.Findings(
        judge(World(0, company, history, [case], known_edges, prepare(simulation, ["drift"], chance)))
    )


def counts(rate):
    return rate.counted.sum(), rate.among.sum()


def test_gx_alone_misses_the_source_and_profiles_find_it(findings):
    assert [counts(findings.rate(report.DAMAGED_FLAGGED, one)) for one in (GX_ALONE, PROFILES)] == [(1, 2), (2, 2)]
    assert [counts(findings.rate(report.CAUSE_FIRST, one)) for one in (GX_ALONE, PROFILES)] == [(0, 1), (1, 1)]


def test_the_default_policy_holds_what_is_not_yet_exposed_and_the_lenient_one_does_not(findings):
    figures = report.NOT_YET, report.SOUND_HELD, report.SOUND_HELD_IF_EXPOSED
    assert [counts(findings.rate(figure, NO_PROFILES)) for figure in figures] == [(2, 3), (2, 3), (0, 3)]


def test_an_edge_that_is_missing_carries_no_hold(findings):
    assert counts(findings.rate(report.SOUND_HELD, GAPS)) == (0, 3)


def test_the_tables_are_markdown_with_counts(findings):
    header, rule, first, *_ = report.markdown(dict(findings.tables())["One fault"])
    assert (header, rule) == ("|  | GX alone | without profiles | with profiles |", "|---|---|---|---|")
    assert first.startswith("| damaged tables flagged | 50.0%, 1 of 2 |")


def test_a_fault_that_opens_no_incident_counts_against_all_faults_and_widens_the_interval():
    about = {"setup": PROFILES, "stage": FAULT, "faults": 1}
    readings = [about | {"company": n, "opened": n < 3, "cause_first": n < 2} for n in range(4)]
    findings = report.Findings(Rows(readings=readings))
    assert counts(findings.rate(report.CAUSE_FIRST)) == (2, 3)
    assert findings.rate(report.CAUSE_OF_ALL).in_full() == "50.0% (0.0 to 100.0), 2 of 4"


def test_a_new_check_would_catch_a_drift_on_its_own_column_alone(simulation, history):
    missed = prepare(simulation, ["drift"], Random(0)).missed
    assert [[column.partition("_")[0] for _, column in fault.caught_by] for fault in missed] == [["ratio"]] * 6


def test_ten_of_twenty_columns_at_random_catch_half():
    places = [("table", str(number)) for number in range(20)]
    experiment = Experiment(places, [Missed("nulls", frozenset([place]), 3) for place in places])
    assert (experiment.gain(places[:4]), experiment.gain_at_random()) == ((4, 12), (10, 30))
