from dataclasses import replace
from random import Random

import networkx as nx
import pytest

from qss.simulator.company import edits
from qss.simulator.company.faults import IN_CODE, KINDS, Fault, make_fault
from qss.simulator.company.nights import failing_tables
from qss.simulator.company.shapes import make_shape
from qss.simulator.company.synthetic import Company

pytestmark = pytest.mark.usefixtures("history")


def test_each_shape_is_what_it_is_called():
    def graph(name):
        shape = make_shape(name, 13, Random(1))
        edges = [(up, down) for down, parents in enumerate(shape.parents) for up in parents]
        return nx.DiGraph(edges + [(later, reader) for reader, later in shape.feedback.items()])

    assert nx.dag_longest_path_length(graph("linear")) == 12
    assert (nx.is_arborescence(graph("tree")), nx.dag_longest_path_length(graph("tree")) < 6) == (True, True)
    assert len(list(nx.all_simple_paths(graph("diamond"), 0, 12))) == 2**4
    assert not nx.is_directed_acyclic_graph(graph("cyclic"))
    assert max(count for _, count in graph("hybrid").in_degree) > 1


def test_clean_nights_vary_by_weekday_and_pass_their_checks(history):
    steps = [step for stage in history for step in stage.steps]
    profiles = [step for step in steps if step.kind == "profile" and step.body["dataset"] == "sales.t0"]
    rows = {f"{step.time:%a}": step.body["batches"][0]["rows"] for step in profiles}
    assert len(set(rows.values())) == 7
    assert max(rows.pop("Sat"), rows.pop("Sun")) < min(rows.values())
    assert [failing_tables(stage.steps) for stage in history] == [[]] * 7
    assert [step.time for step in steps] == sorted({step.time for step in steps})


@pytest.mark.parametrize("kind", KINDS)
def test_a_fault_damages_its_own_table_and_only_one_in_code_changes_the_sql(kind, simulation):
    fault = make_fault(kind, simulation.company, Random(0))
    (night,) = simulation.incident([fault], {})
    assert (
        set(fault.tables) <= night.damaged <= simulation.company.hops_from(fault.tables).keys() - {"risk.t2", "aml.t3"}
    )
    assert (night.steps[0].kind == "sql") == (kind in IN_CODE)


@pytest.mark.parametrize("edit", [edits.reformatted, edits.with_new_column, edits.with_equivalent_expression])
def test_a_harmless_edit_changes_the_sql_and_no_value(edit, simulation):
    def tables(queries):
        with simulation.database.trying():
            simulation.tonight([], queries)
            return [simulation.database.frame(model)[model.columns] for model in simulation.company.models]

    edited = {name: edit(query, Random(1)) for name, query in simulation.queries.items()}
    assert all(edited[name].sql != query.sql for name, query in simulation.queries.items())
    assert all(before.equals(after) for before, after in zip(tables({}), tables(edited), strict=True))


def test_a_weekly_table_keeps_bad_rows_until_it_is_rebuilt(simulation):
    fault = Fault("lost", ("sales.t0",), "", "DELETE FROM sales.t0 WHERE id % 2 = 0")
    assert [stage.damaged for stage in simulation.incident([fault], {}, recovering=True)] == [
        {"sales.t0", "lending.t1"},
        {"risk.t2"},
        {"risk.t2", "aml.t3"},
        set(),
    ]


def test_rows_are_not_repeated_above_a_long_run_of_diamonds():
    company = Company(32, 0, "diamond")
    for model in company.models:
        model.query = replace(model.query, groups=False)
    tables = {make_fault("duplicates", company, Random(seed)).tables[0] for seed in range(30)}
    assert min(int(name.rpartition("t")[2]) for name in tables) > 20
