"""Each way to hold a network, against its file and against one round worked out by hand."""

import datetime
import sys

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from conftest import CAR

import dpeval

EDGES = [(0, 1, 0.5), (1, 2, 1.5), (2, 3, 0.25), (3, 0, 2.0), (1, 3, 1.25)]
TABLE = pd.DataFrame(EDGES, columns=["from", "to", "weight"])
GRAPH = nx.DiGraph((i, j, {"weight": w}) for i, j, w in reversed(EDGES))
MATRIX = nx.to_numpy_array(GRAPH, nodelist=range(4))


def theta(network, **keywords):
    """Too few rounds to agree, so that every edge shows."""
    options = {"gamma": 0.9, "features": "rbf:2x2", "method": "tracking", "rounds": 7}
    return dpeval.run(CAR, network=network, **options, **keywords).theta.tolist()


def graphml(folder):
    nx.write_graphml(GRAPH, folder / "net.graphml")
    return folder / "net.graphml"


FORMS = {
    "networkx": lambda _: GRAPH,
    "multigraph": lambda _: nx.MultiDiGraph(GRAPH),
    "graphml": graphml,
    "matrix": lambda _: MATRIX,
    "lists": lambda _: MATRIX.tolist(),
    "rows": lambda _: list(MATRIX.astype("f4")),
    "sparse": lambda _: scipy.sparse.coo_matrix(MATRIX),
    "labelled matrix": lambda _: nx.to_pandas_adjacency(GRAPH),
    "pandas": lambda _: nx.to_pandas_edgelist(GRAPH),
    "polars": lambda _: pl.DataFrame(TABLE.to_dict("list")),
    "sequence of one": lambda _: [GRAPH],
    "stack": lambda _: MATRIX[None],
}


@pytest.mark.parametrize("form", FORMS)
def test_a_network_is_that_of_its_file(form, tmp_path):
    TABLE.to_csv(tmp_path / "net.csv", index=False)
    assert theta(FORMS[form](tmp_path)) == theta(tmp_path / "net.csv") != theta(MATRIX.T)


@pytest.mark.parametrize("hold", [lambda graph: graph, nx.to_numpy_array])
def test_the_head_of_an_edge_hears_its_tail(hold):
    # Only agent 0 has a reward, so after three rounds it has reached one neighbour alone.
    logs = [{"obs": [1], "reward": [k == 0], "next_obs": [1], "terminated": [1]} for k in range(4)]
    ring = hold(nx.cycle_graph(4, nx.DiGraph))
    result = dpeval.run(logs, gamma=0.5, features="columns", network=ring, rounds=3, average="last")
    assert (result.theta[:, 0] != 0).tolist() == [True, True, False, False]


def test_nodes_are_matched_to_agents_by_name():
    names = ['a, "b"', "#c", "Zoë", "=d"]
    log = pd.read_csv(CAR).assign(place=lambda f: f.index * 4 // len(f))
    options = {"gamma": 0.9, "features": "rbf:2x2", "method": "tracking", "rounds": 7}
    numbered = dpeval.run(log.assign(agent=log.place), network=GRAPH, **options)
    graph = nx.relabel_nodes(GRAPH, dict(enumerate(names)))
    named = dpeval.run(log.assign(agent=np.array(names)[log.place]), network=graph, **options)
    order = [named.settings.agent_names.index(name) for name in names]
    np.testing.assert_allclose(named.theta[order], numbered.theta, rtol=1e-9)


def test_an_undirected_graph_is_that_of_an_undirected_file(tmp_path):
    nx.write_edgelist(nx.star_graph(3), tmp_path / "star.txt", data=False)
    assert theta(nx.star_graph(3)) == theta(tmp_path / "star.txt", undirected=True)


def test_a_list_is_a_sequence_of_any_of_them(tmp_path):
    TABLE.to_csv(tmp_path / "one.csv", index=False)
    pair = pd.DataFrame([(0, 1, 0.5), (1, 0, 0.5)], columns=TABLE.columns)
    ring = pd.DataFrame([(k, (k + 1) % 4, 1.0) for k in range(4)], columns=TABLE.columns)
    silent = pd.DataFrame([(0, 0, 0.0)], columns=TABLE.columns)
    rounds = [silent, TABLE, pair, ring, TABLE, silent]
    pd.concat(t.assign(round=k) for k, t in enumerate(rounds)).to_csv(
        tmp_path / "all.csv", index=False
    )
    none = np.zeros((4, 4))
    members = [
        none,
        graphml(tmp_path),
        nx.path_graph(2),
        "directed-ring",
        tmp_path / "one.csv",
        none,
    ]
    assert theta(members) == theta(tmp_path / "all.csv")
    assert dpeval.diagnose(members).rounds == 6
    assert theta(["alternating"], agents=6) == theta("alternating", agents=6)


def test_a_diagnosis_is_the_commands(command):
    assert dpeval.diagnose("exponential", agents=8) == command(
        "network", "exponential", "--agents", 8
    )
    lonely = nx.path_graph(3)
    lonely.add_node(3)
    found = dpeval.diagnose(lonely)
    assert (found.agents, found.edges, found.window) == (4, 4, None)
    assert found.problems[0] in repr(found)


def test_measured_loss_takes_the_edges_ratios(tmp_path):
    table = TABLE.assign(pdr=[0.5, 1, 0.3, 0.9, 1])
    table.to_csv(tmp_path / "net.csv", index=False)
    graph = nx.from_pandas_edgelist(table, "from", "to", True, nx.DiGraph)
    expected = theta(tmp_path / "net.csv", loss="measured")
    assert (
        theta(graph, loss="measured") == theta([graph], loss="measured") == expected != theta(graph)
    )


@pytest.mark.parametrize(
    ("network", "words"),
    [
        (np.ones((3, 2)), "square"),
        ([[0, 1], [1]], "square"),
        (-MATRIX, "-0.5"),
        (MATRIX * np.nan, "nan"),
        ([MATRIX, np.ones((3, 3))], "one shape"),
        (["ring", "star"], "agents"),
        ([GRAPH, "random"], "never repeats"),
        ([], "network"),
        (nx.Graph(), "network"),
        (4, "int"),
        ("absent.graphml", "absent.graphml"),
    ],
)
def test_a_broken_network_is_refused(network, words):
    with pytest.raises(dpeval.Error, match=words):
        theta(network)


def test_graphml_names_its_library(tmp_path, monkeypatch):
    path = graphml(tmp_path)
    monkeypatch.setitem(sys.modules, "networkx", None)
    with pytest.raises(ImportError, match="pip install networkx"):
        theta(path)


def test_a_named_index_and_attributes_go_by_the_names_of_a_files_columns():
    edges = pd.DataFrame(
        {"round": [0, 0, 1, 1], "from": ["#a", "b", "b", "c"], "to": ["b", "#a", "c", "b"]}
    )
    graph = nx.DiGraph((a, b, {"Round": t}) for t, a, b in edges.to_numpy().tolist())
    for network in (edges.set_index("round"), edges.set_index(["from", "to"]), graph):
        found = dpeval.diagnose(network)
        assert (found.agents, found.rounds, found.window) == (3, 2, 2)
    spans = [(0, 1, {"Start": 0, "Duration": 180}), (1, 2, {"Start": 60, "Duration": 60})]
    assert dpeval.diagnose(nx.Graph(spans), bin=60).rounds == 3
    assert (
        dpeval.diagnose(nx.Graph([(0, 1, {"spells": [(0, 60), (180, 240)]})]), bin=60).rounds == 4
    )
    lasting = {"from": [0, 1], "to": [1, 0], "start": [0, 3600]}
    durations = [datetime.timedelta(days=1, hours=1), datetime.timedelta(minutes=2)]
    assert dpeval.diagnose(pl.DataFrame({**lasting, "duration": durations}), bin=3600).rounds == 25
    cycle = nx.DiGraph([(0, 1, {"Weight": 2}), (1, 2, {}), (2, 0, {})])
    assert not dpeval.diagnose(cycle).balanced


@pytest.mark.parametrize("kind", ["gexf", "gml"])
def test_a_graphs_file_keeps_it_undirected(kind, tmp_path):
    getattr(nx, f"write_{kind}")(nx.path_graph("abcd"), tmp_path / f"path.{kind}")
    found = dpeval.diagnose(tmp_path / f"path.{kind}")
    assert (found.agents, found.balanced, found.window) == (4, True, 1)
