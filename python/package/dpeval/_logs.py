"""Logs as users hold them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._collect import Log
from ._columns import Column, Columns, library_of, to_column
from ._errors import Error, need, reading

Source = str | Columns
_AGENTS = ("agent", "agent_id", "agent_name")


def sources(data: Any) -> list[Source]:
    """One log for each agent, or one for all."""
    if not isinstance(data, list | tuple) or _is_episodes(data):
        return [source(data, "data")]
    if not data:
        raise Error("data is an empty list, and must have a log for each agent")
    return [source(log, f"data[{k}]") for k, log in enumerate(data)]


def source(log: Any, name: str) -> Source:
    library = library_of(log)
    if isinstance(log, str | os.PathLike):
        return _file(os.fsdecode(log))
    if (
        isinstance(log, Log)
        and log.agents
        and np.shape(log.get("reward", ()))[1:] == (len(log.agents),)
    ):
        rewards = replace(to_column(log["reward"]), entries=log.agents)
        return Columns.of(name, {**log, "reward": rewards})
    if _has_steps(log):
        return _rlds(name, [log])
    if isinstance(log, Mapping):
        return _arrays(name, log)
    if library == "pandas" and hasattr(log, "columns"):
        levels = [n for n in log.index.names if n is not None and n not in log.columns]
        whole = log.reset_index(levels) if levels else log
        return Columns(name, list(whole.columns), lambda k: whole.iloc[:, k])
    if library == "polars" and hasattr(log, "lazy"):
        frame = log.collect() if hasattr(log, "collect") else log
        if hasattr(frame.schema.get("next"), "fields"):
            frame = frame.drop("next").hstack(
                frame["next"].struct.unnest().rename("next.{}".format)
            )
        return Columns(name, frame.columns, frame.to_series)
    if library == "pyarrow" and hasattr(log, "column_names"):
        keys, parts = list(log.column_names), list(log.columns)
        if "next" in keys and hasattr(log["next"].type, "fields"):
            keys += [f"next.{field.name}" for field in log["next"].type]
            parts += log["next"].flatten()
        return Columns(name, keys, parts.__getitem__)
    if isinstance(log, np.ndarray) and log.dtype.names:
        return Columns.of(name, {field: log[field] for field in log.dtype.names})
    if isinstance(log, np.ndarray) and log.ndim == 2:
        return Columns(name, range(1, log.shape[1] + 1), lambda k: log[:, k])
    if _is_episodes(log) and _has_steps(log[0]):
        return _rlds(name, log)
    if hasattr(log, "iterate_episodes") or _is_episodes(log):
        episodes = log.iterate_episodes() if hasattr(log, "iterate_episodes") else log
        return Columns.of(name, _episodes(name, map(vars, episodes)))
    if hasattr(log, "pos") and hasattr(log, "full"):
        return Columns.of(name, _replay_buffer(name, log))
    raise Error(
        f"{name} is of type {type(log).__name__}, and must be a mapping of arrays, a data frame, "
        "a Minari dataset, a replay buffer or a path"
    )


def _arrays(name: str, arrays: Mapping[Any, Any]) -> Columns:
    """A mapping's arrays, with those that TorchRL keeps under `next`, and a buffer's position."""
    places = {_dotted(key): (arrays, key) for key in list(arrays.keys())}
    if "next" in places and isinstance(later := arrays["next"], Mapping):
        del places["next"]
        places |= {f"next.{key}": (later, key) for key in list(later.keys())}
    keys = list(places)

    def get(column: int) -> Any:
        group, key = places[keys[column]]
        values = group[key]
        return np.atleast_1d(values) if key in ("pos", "full") and np.ndim(values) == 0 else values

    return Columns(name, keys, get)


def _dotted(key: Any) -> Any:
    """TorchRL's key `("next", "reward")` as its flat name."""
    return ".".join(map(str, key)) if isinstance(key, tuple) and key[:1] == ("next",) else key


def _is_episodes(data: Any) -> bool:
    is_list = isinstance(data, list | tuple) and len(data) > 0
    return is_list and all(
        type(item).__name__ == "EpisodeData" or _has_steps(item) for item in data
    )


def _has_steps(episode: Any) -> bool:
    """Whether it is an episode of RLDS, and not a log with a column that counts steps."""
    steps = episode.get("steps") if isinstance(episode, Mapping) else None
    if isinstance(steps, list | tuple):
        return bool(steps) and isinstance(steps[0], Mapping)
    is_column = isinstance(steps, Sequence) or hasattr(steps, "dtype") or library_of(steps)
    return isinstance(steps, Iterable) and not is_column


def _rlds(name: str, episodes: Iterable[Mapping[str, Any]]) -> Columns:
    """Episodes whose `steps` are mappings, or one mapping of arrays."""

    def rows(values: Any) -> Iterable[Any]:
        if not isinstance(values, Mapping):
            return list(values)
        return [dict(zip(values, row)) for row in zip(*map(rows, values.values()), strict=True)]

    with reading(name):
        steps = [
            {"episode": number, **{key: own[key] for key in _AGENTS if key in own}, **step}
            for number, own in enumerate(episodes)
            for step in rows(own["steps"])
        ]
    keys = list(steps[0]) if steps else []
    return Columns(name, keys, lambda k: [step.get(keys[k]) for step in steps])


def _episodes(name: str, episodes: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Minari's episodes, each of which has one state more than it has steps."""

    def whole(values: Any) -> NDArray[Any]:
        column = to_column(by_key(values))
        return column.rows(slice(0, column.shape[0]))

    def by_key(values: Any) -> Any:
        if isinstance(values, Mapping | tuple):
            pairs = values.items() if isinstance(values, Mapping) else enumerate(values)
            return {key: by_key(part) for key, part in pairs}
        return values

    steps = []
    for number, episode in enumerate(episodes):
        entries = to_column(by_key(episode["observations"])).entries
        states, length = whole(episode["observations"]), len(episode["rewards"])
        if len(states) != length + 1:
            raise Error(
                f"{name}: episode {number} has {len(states)} observations, "
                f"and needs one more than its {length} rewards"
            )
        flat = {key: np.asarray(episode[key]) for key in ("rewards", "terminations", "truncations")}
        steps.append(
            {"obs": states[:-1], "next_obs": states[1:], "episode": np.full(length, number), **flat}
        )
    if not steps:
        raise Error(f"{name}: it has no episode")
    log = {key: np.concatenate([step[key] for step in steps]) for key in steps[0]}
    return {**log, "obs": replace(to_column(log["obs"]), entries=entries)}


def _replay_buffer(name: str, buffer: Any) -> dict[str, Any]:
    """The steps of a Stable-Baselines3 buffer, from the oldest on and without its unfilled rows."""
    if not hasattr(buffer, "dones"):
        raise Error(
            f"{name} is a {type(buffer).__name__}, which has no next states and does not tell "
            "termination from a time limit; use a ReplayBuffer, or `dpeval.collect`"
        )
    size, envs = buffer.rewards.shape
    is_compact = buffer.optimize_memory_usage
    # A compact buffer has put the newest next state in the place of the oldest state.
    first, count = (buffer.pos + is_compact, size - is_compact) if buffer.full else (0, buffer.pos)

    def ordered(array: Any, ahead: int = 0) -> Any:
        if isinstance(array, Mapping):
            return {key: ordered(part) for key, part in array.items()}

        def rows(span: slice) -> Any:
            time, env = np.divmod(np.arange(*span.indices(count * envs)), envs)
            return array[(first + ahead + time) % size, env]

        return Column((count * envs, *array.shape[2:]), rows)

    later = ordered(buffer.observations, 1) if is_compact else ordered(buffer.next_observations)
    columns = {
        "obs": ordered(buffer.observations),
        "reward": ordered(buffer.rewards),
        "next_obs": later,
        "env": ordered(np.broadcast_to(np.arange(envs), (size, envs))),
    }
    if not buffer.handle_timeout_termination:
        # The rows are in order already, but the first episode of a full buffer has lost its start.
        position = {"pos": [count * envs], "full": [bool(buffer.full)]}
        return {**columns, "done": ordered(buffer.dones), **position}
    terminated = (buffer.dones != 0) & (buffer.timeouts == 0)
    return {**columns, "terminated": ordered(terminated), "truncated": ordered(buffer.timeouts)}


def _file(path: str) -> Source:
    """The columns of a file that Python's libraries read, or else the path, for the solver."""
    # A pipe must not lose its first bytes.
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return path
    with reading(path):
        with open(path, "rb") as file:
            head = file.read(16)
        if head.startswith(b"PAR1"):
            parquet = need("pyarrow.parquet", f"{path}: the Parquet format")
            return source(parquet.ParquetFile(path).read(), path)
        if head.startswith(b"\x89HDF"):
            h5py = need("h5py", f"{path}: the HDF5 format")
            arrays = _as_written(_innermost(h5py.File(path, "r")))
            if arrays and all(key.removeprefix("episode_").isdigit() for key in arrays):
                keys = sorted(arrays, key=lambda key: (len(key), key))
                arrays = _episodes(path, (arrays[key] for key in keys))
        elif head.startswith(b"MATLAB 7.3"):
            # That version is HDF5, with the axes in reverse.
            with need("h5py", f"{path}: MATLAB's format 7.3").File(path, "r") as file:
                found = _innermost(file).items()
                arrays = {k: np.squeeze(v[()].T) for k, v in found if hasattr(v, "shape")}
        elif head.startswith(b"MATLAB 5.0"):
            matlab = need("scipy.io", f"{path}: MATLAB's format")
            arrays = _innermost(matlab.loadmat(path, simplify_cells=True))
        else:
            return path
        return _arrays(path, arrays)


def _innermost(group: Mapping[str, Any]) -> Mapping[str, Any]:
    """A file's variables, or those of the one group or structure in it."""
    own = {key: group[key] for key in group if not key.startswith(("__", "#"))}
    only = next(iter(own.values())) if len(own) == 1 else None
    return _innermost(only) if isinstance(only, Mapping) else own


def _as_written(arrays: Mapping[str, Any]) -> Mapping[str, Any]:
    """An HDF5 file's arrays in the order in which their numbers lie in it.

    The file lists them by name, unless it was told to keep their order.
    """

    def offset(key: str) -> float:
        array = arrays[key]
        if getattr(array, "chunks", None) and array.id.get_num_chunks():
            return float(array.id.get_chunk_info(0).byte_offset)
        return float(hasattr(array, "chunks") and array.id.get_offset() or 0)

    if list(arrays) != sorted(arrays):
        return arrays
    return {key: arrays[key] for key in sorted(arrays, key=offset)}
