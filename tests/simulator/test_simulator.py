from contextlib import closing
from random import Random

import networkx as nx
import pytest

from qss.simulator.evaluation import BY_COLUMN, Trial
from qss.simulator.faults import KINDS, make_fault
from qss.simulator.nights import Simulation
from qss.simulator.shapes import SHARES, make_shape
from qss.simulator.synthetic import Company
from qss.store.database import Store
from tests.world import qss, qss_json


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


@pytest.mark.parametrize(("shape", "kind"), list(zip(SHARES, KINDS, strict=True)))
def test_columns_lose_no_damage_below_a_check_that_sees_the_fault(shape, kind, tmp_path):
    company = Company(8, 3, shape)
    for model in company.models:
        model.checked = ["loaded_at", *model.columns]
    with closing(Simulation(company)) as simulation:
        assert (simulation.night([]).failing, simulation.damaged(simulation.night([]))) == ([], set())
        fault = make_fault(kind, company, Random(0))
        trial = Trial(simulation, [fault], simulation.night([fault]), simulation.edges)
        rows, causes = trial.judge(Store(f"sqlite:///{tmp_path}/trial.db"))
    damaged = [row for row in rows if row["damaged"] and row["gating"] and row["model"] == BY_COLUMN]
    assert {row["dataset"] for row in damaged} >= set(fault.tables)
    assert (all(row["flagged"] for row in damaged), all(one["cause_first"] for one in causes)) == (True, True)


def test_the_command_leaves_its_tables_and_a_store(tmp_path, monkeypatch):
    assert "damaged" in qss("simulate", "--size", 6, "--fault", "late", "--folder", tmp_path / "s").stdout
    monkeypatch.setenv("QSS_DATABASE_URL", f"sqlite:///{tmp_path}/s/demo.db")
    assert (len(qss_json("list")), (tmp_path / "s/warehouse.duckdb").exists()) == (6, True)
