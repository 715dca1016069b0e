"""A learned value function."""

from __future__ import annotations

import json
import math
import os
import pathlib
import tempfile
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _logs, _native
from ._columns import Columns, Floats, library_of
from ._errors import Error, refusals, warn
from ._hints import Path, Reading
from ._keywords import check, encode
from ._results import Chart, Record, Score, summary, with_arrays

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Model:
    """A value function, from `fit`, `load` or a run's `model`.

    One from `fit` also has the keys of that command's JSON as attributes, such as `holdout_rmse`,
    `status` and `settings`. Any other has them as far as its file keeps them.
    """

    theta: Floats
    features: str
    range: Floats
    columns: list[str]
    state_names: list[str]
    gamma: float
    lambda_: float
    rho: float
    start_value: float | None
    start_low: float | None
    start_high: float | None
    gain: float | None
    gain_low: float | None
    gain_high: float | None

    def __init__(self, native: _native.Model, report: Mapping[str, Any] | None = None) -> None:
        own = json.loads(native.describe())
        self._native, self._report = native, report
        self._fields = Record(with_arrays({**(own["made"] or {}), **own, **(report or {})}))
        self._fields["range"] = np.array(own["range"])
        low, high = native.start_interval() or (None, None)
        self._fields.update(start_low=low, start_high=high)
        low, high = native.gain_interval() or (None, None)
        self._fields.update(gain_low=low, gain_high=high)
        # The predictions do not come from these copies, so a change to them would mislead.
        self.theta.flags.writeable = self.range.flags.writeable = False

    def __getattr__(self, name: str) -> Any:
        fields = vars(self).get("_fields", Record())
        if name.removesuffix("_") not in fields:
            raise AttributeError(f"Model has no `{name}`")
        return getattr(fields, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fields]

    def __repr__(self) -> str:
        keys = (
            "features gamma lambda rho theta method status rounds start_value start_low start_high "
            "gain gain_low gain_high effective_rows holdout_rmse constant_rmse warnings"
        )
        rows = {key: self._fields.get(key) for key in keys.split()}
        return summary("dpeval.Model", rows)

    def predict(self, states: Any, **keywords: Unpack[Reading]) -> Floats:
        """V(s) for each state, which under average reward is its differential value.

        `states` is an array whose last axis is a state's columns, a list of observations or names,
        or any log, of which only the states are read. An array's other axes are kept.
        """
        return self._predict("predict", states, keywords)[0]

    def interval(self, states: Any, **keywords: Unpack[Reading]) -> tuple[Floats, Floats]:
        """The low and high ends of a 95% confidence interval for each V(s)."""
        found = self._predict("interval", states, keywords)
        if len(found) < 3:
            raise Error("the model has no intervals; fit it with intervals=True")
        return found[1], found[2]

    def score(self, data: Any, **keywords: Unpack[Reading]) -> Score:
        """The error against the returns of `data`, which should be episodes that are new to it."""
        check("score", keywords, "predict")
        with refusals():
            report, doubts = self._native.score(_logs.sources(data), encode(keywords))
        warn(doubts)
        return Score(json.loads(report))

    def draw_values(self, data: Any, **keywords: Unpack[Reading]) -> Chart:
        """The values over the states of `data`, which must have one or two columns."""
        check("draw_values", keywords, "predict")
        with refusals():
            return Chart(self._native.draw(_logs.sources(data), encode(keywords), False))

    def draw_returns(self, data: Any, **keywords: Unpack[Reading]) -> Chart:
        """The values against the returns of `data`."""
        check("draw_returns", keywords, "predict")
        with refusals():
            return Chart(self._native.draw(_logs.sources(data), encode(keywords), True))

    def save(self, path: Path) -> None:
        """Writes the file that `load` and the command read."""
        with refusals():
            self._native.save(path)

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickle holds the model's file, so it opens for as long as that does.
        with tempfile.TemporaryDirectory() as folder:
            self.save(path := pathlib.Path(folder, "model.json"))
            return _unpickle, (path.read_bytes(), self._report)

    def _predict(self, function: str, states: Any, keywords: Mapping[str, Any]) -> list[Floats]:
        check(function, keywords, "predict")
        source, shape = self._states(states)
        with refusals():
            columns, doubts = self._native.predict(source, encode(keywords))
        warn(doubts)
        return [np.frombuffer(column).reshape(shape)[()] for column in columns]

    def _is_record(self, row: Any) -> bool:
        """Whether a row names one of the model's columns, so that its order says nothing."""
        return any(str(key).lower() in self.columns for key in _record(row))

    def _states(self, states: Any) -> tuple[_logs.Source, tuple[int, ...]]:
        """The states as a log, and the shape of their values."""
        if isinstance(states, str) and states in self.state_names:
            return Columns.of("states", {"obs": [states]}), ()
        is_one = hasattr(states, "_fields")
        records = [states] if is_one else states
        if isinstance(records, list | tuple) and records and self._is_record(records[0]):
            rows = [_record(row) for row in records]
            table = {key: [row.get(key) for row in rows] for key in rows[0]}
            return Columns.of("states", table), () if is_one else (-1,)
        is_table = hasattr(states, "columns") or (
            isinstance(states, np.ndarray) and states.dtype.names
        )
        is_log = hasattr(states, "iterate_episodes") or hasattr(states, "pos")
        if is_table or is_log or isinstance(states, Mapping | str | os.PathLike):
            return _logs.source(states, "states"), (-1,)
        try:
            array = np.asanyarray(states) if not library_of(states) else None
        except ValueError:
            array = None
        if array is None or (array.dtype == object and array.ndim == 1):
            return Columns.of("states", {"obs": states}), (-1,)
        width, sizes = len(self.range), array.shape
        # The last axes that hold one state are joined. If none do, the library names both widths.
        axes = [k for k in range(array.ndim > 1, array.ndim + 1) if math.prod(sizes[k:]) == width]
        kept = max(axes, default=max(array.ndim - 1, 0))
        if width == 1 and array.ndim > 1:
            kept = array.ndim - 1
        flat = array.reshape(math.prod(sizes[:kept]), math.prod(sizes[kept:]))
        column = flat[:, 0] if flat.shape[1] == 1 else flat
        return Columns.of("states", {"obs": column}), sizes[:kept]


def _record(row: Any) -> dict[Any, Any]:
    """The cells of a named tuple or of a data frame's row, by name. Other rows have no names."""
    if hasattr(row, "_fields"):
        return dict(zip(row._fields, row))
    return dict(row.items()) if library_of(row) == "pandas" else {}


def _unpickle(content: bytes, report: Mapping[str, Any] | None) -> Model:
    with tempfile.TemporaryDirectory() as folder, refusals():
        (path := pathlib.Path(folder, "model.json")).write_bytes(content)
        return Model(_native.Model.load(path), report)
