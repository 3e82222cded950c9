from random import Random

import networkx as nx

from qss.simulator.company.shapes import make_shape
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


def test_the_command_leaves_its_tables_and_a_store(tmp_path, monkeypatch):
    said = qss("simulate", "--size", 4, "--nights", 1, "--fault", "late", "--folder", tmp_path / "s").stdout
    assert "damaged" in said
    monkeypatch.setenv("QSS_DATABASE_URL", f"sqlite:///{tmp_path}/s/demo.db")
    assert (len(qss_json("list")), (tmp_path / "s/warehouse.duckdb").exists()) == (4, True)
