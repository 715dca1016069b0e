"""Networks as users hold them, as the text of a network file."""

import csv
import io
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _native
from ._columns import library_of
from ._errors import Error, need, reading, warn
from ._keywords import encode

_FORMATS = {".graphml": "GraphML", ".gexf": "GEXF", ".gml": "GML"}
_READING = ("bin", "undirected", "network_columns")


def resolve(keywords: Mapping[str, Any], logs: int = 1) -> dict[str, Any]:
    """The keywords, with their network in a form that the library reads."""
    network = keywords.get("network")
    if network is None:
        return dict(keywords)
    if not _is_sequence(network):
        return {**keywords, **_one(network, "network")}
    agents = keywords.get("agents") or (logs if logs > 1 else None)
    shared = {key: keywords.get(key) for key in (*_READING, "encoding")}
    rest = {key: value for key, value in keywords.items() if key not in _READING}
    return {**rest, "network": "network", "network_text": _joined(network, shared, agents)}


def _is_sequence(network: Any) -> bool:
    if isinstance(network, np.ndarray):
        return network.ndim == 3

    def is_row(item: Any) -> bool:
        is_listed = isinstance(item, list | tuple | np.ndarray) and getattr(item, "ndim", 1) == 1
        return is_listed and all(np.isscalar(entry) for entry in item)

    return isinstance(network, list | tuple) and not all(map(is_row, network))


def _table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(header)
    writer.writerows(rows)
    return text.getvalue()


def _one(network: Any, name: str) -> dict[str, Any]:
    library = library_of(network)
    if isinstance(network, str | os.PathLike):
        path = os.fsdecode(network)
        kind = os.path.splitext(path.lower().removesuffix(".gz"))[1]
        if kind not in _FORMATS:
            return {"network": path}
        with reading(path):
            networkx = need("networkx", f"{path}: {_FORMATS[kind]}")
            return _graph(getattr(networkx, f"read_{kind[1:]}")(path), path)
    if library == "networkx" and hasattr(network, "is_directed"):
        return _graph(network, name)
    if library == "polars" and hasattr(network, "write_csv"):
        # Its own writer takes no durations.
        return {"network": name, "network_text": _table(network.columns, network.iter_rows())}
    if library == "pyarrow" and hasattr(network, "column_names"):
        rows = zip(*(column.to_pylist() for column in network.columns))
        return {"network": name, "network_text": _table(network.column_names, rows)}
    if library == "pandas" and hasattr(network, "columns"):
        if set(network.index) == set(network.columns):
            return _matrix(network[network.index].to_numpy(), name, list(network.index))
        levels = [n for n in network.index.names if n is not None and n not in network.columns]
        whole = network.reset_index(levels) if levels else network
        text = whole.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC)
        return {"network": name, "network_text": text}
    return _matrix(network, name, None)


def _graph(graph: Any, name: str) -> dict[str, Any]:
    """The graph as a table, with a column for each attribute, so that a file's rules apply."""
    defaults = graph.graph.get("edge_default", {})
    edges = [
        (sender, hearer, {**defaults, **data, **spell})
        for sender, hearer, data in graph.edges(data=True)
        # GEXF lists the times at which a link is there.
        for spell in [dict(zip(("start", "end"), ends)) for ends in data.get("spells", ())] or [{}]
    ]
    given = {key: str(key).strip().lower() for _, _, data in edges for key in data}
    keys = [key for key in given if given[key] not in ("from", "to", "spells", "networkx_key")]
    # A link from a node to itself is no edge, and makes the node count.
    edges += [(node, node, edges[0][2] if edges else {}) for node in graph if not graph[node]]

    def cell(data: Mapping[Any, Any], key: Any) -> Any:
        value = data.get(key, 1 if given[key] in ("weight", "pdr") else None)
        is_number = isinstance(value, np.number | np.bool_)
        return value.item() if is_number and not isinstance(value, np.timedelta64) else value

    rows = (
        [str(sender), str(hearer), *(cell(data, key) for key in keys)]
        for sender, hearer, data in edges
    )
    found = {"network": name, "network_text": _table(["from", "to", *keys], rows)}
    return found if graph.is_directed() else {**found, "undirected": True}


def _matrix(matrix: Any, name: str, labels: Sequence[object] | None) -> dict[str, Any]:
    is_sparse = hasattr(matrix, "tocsr")
    try:
        array = matrix.tocsr() if is_sparse else np.asarray(matrix)
    except ValueError as cause:
        raise Error(f"{name} has rows of different lengths, and must be square") from cause
    if array.ndim == 0 or array.dtype.kind not in "biuf":
        raise Error(
            f"{name} is of type {type(matrix).__name__}, and must be a spec, a path, a networkx "
            "graph, an adjacency matrix of real numbers, or a list of these"
        )
    size = array.shape[0]
    if array.shape != (size, size):
        raise Error(f"{name} has the shape {array.shape}, and an adjacency matrix must be square")
    nodes = [str(label) for label in labels or range(size)]
    senders, hearers = array.nonzero()
    weights = np.asarray(array[senders, hearers], dtype=float).ravel() if len(senders) else ()
    rows = [(nodes[i], nodes[j], float(w)) for i, j, w in zip(senders, hearers, weights)]
    rows += [(node, node, 0.0) for node in nodes]
    return {"network": name, "network_text": _table(["from", "to", "weight"], rows)}


def _joined(members: Any, shared: Mapping[str, Any], agents: int | None) -> str:
    """The rounds of each member in turn, with the weights that it has alone."""
    given = [_one(member, f"network[{k}]") for k, member in enumerate(members)]
    is_spec = ["network_text" not in one and not os.path.exists(one["network"]) for one in given]
    shapes = {member.shape for member in members if hasattr(member, "nonzero")}
    if len(shapes) > 1:
        raise Error(f"the network's matrices must have one shape, and have {sorted(shapes)}")

    def read(one: Mapping[str, Any]) -> Any:
        rest = {key: value for key, value in one.items() if not key.startswith("network")}
        keywords = encode({**shared, **rest})
        return json.loads(_native.links(keywords, one["network"], one.get("network_text")))

    parts = [None if spec else read(one) for one, spec in zip(given, is_spec)]
    # A spec has no names of its own, so it takes those of the largest graph beside it.
    nodes: list[str] = max((part["nodes"] for part in parts if part), key=len, default=[])
    rows: list[tuple[object, ...]] = []
    start, has_ratios = 0, False
    for one, known in zip(given, parts):
        part = known or read({**one, "agents": len(nodes) or agents})
        names = part["nodes"] if known or not nodes else nodes
        rows += [(start + t, names[i], names[j], w, pdr) for t, i, j, w, pdr in part["rows"]]
        # Links that are no edges keep silent rounds at either end, and nodes that are alone.
        rows.append((start + 1, names[0], names[0], 0.0, 1.0))
        start, has_ratios = start + part["period"], has_ratios or part["has_ratios"]
        rows += [(start, node, node, 0.0, 1.0) for node in names]
        warn((text, "network") for text in part["warnings"])
    header = ["round", "from", "to", "weight", "pdr"][: 4 + has_ratios]
    return _table(header, (row[: len(header)] for row in rows))
