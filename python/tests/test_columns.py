"""A state's columns keep their names and their order, whatever holds them."""

import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dpeval

STATES = np.random.default_rng(0).random((24, 2))
VALUES = STATES @ [3, 30]
ENDS = {"reward": VALUES, "terminated": np.ones(24, bool)}
X, V = STATES.T
NAMED = pd.DataFrame({"x": X, "v": V, "next_x": V, "next_v": X, **ENDS})


def fit(data, features="columns"):
    return dpeval.fit(data, gamma=0.9, features=features, holdout=0)


def test_a_model_matches_columns_and_dictionaries_by_name():
    model = fit(NAMED)
    assert model.columns == ["x", "v"]
    records = NAMED[["x", "v"]].to_dict("records")
    for states in (STATES, NAMED[["v", "x"]], records, {"obs": {"x": X, "v": V}}):
        np.testing.assert_allclose(model.predict(states), VALUES)
    swapped = NAMED[NAMED.columns[::-1]]
    assert model.score(swapped).rmse < 1e-6
    assert model.draw_values(swapped).svg == model.draw_values(NAMED).svg
    assert model.draw_returns(swapped).svg == model.draw_returns(NAMED).svg
    for states in (NAMED.rename(columns={"v": "w", "next_v": "next_w"}), [{"x": 1, "w": 2}]):
        with pytest.raises(dpeval.Error, match="`x`, `v`, as in the model"):
            model.predict(states)
    of_dictionaries = fit({"obs": records, "next_obs": records[::-1], **ENDS})
    np.testing.assert_allclose(of_dictionaries.predict(NAMED), VALUES)


def test_rows_with_names_are_matched_by_them():
    model, swapped = fit(NAMED), NAMED[["v", "x"]]
    for rows in ([row for _, row in swapped.iterrows()], list(swapped.itertuples())):
        np.testing.assert_allclose(model.predict(rows), VALUES)
    assert model.predict(next(swapped.itertuples())) == pytest.approx(VALUES[0])


def test_a_models_columns_are_not_taken_from_the_next_state():
    model = fit(NAMED)
    earlier = NAMED.set_axis(["prev_x", "prev_v", "x", "v", *ENDS], axis=1)
    for call in (model.predict, model.score):
        with pytest.raises(dpeval.Error, match="`prev_x`, `prev_v`, but must be"):
            call(earlier)
    state = {"obs": ["prev_x", "prev_v"]}
    np.testing.assert_allclose(model.predict(earlier, column=state), VALUES)
    np.testing.assert_allclose(model.predict(earlier, column={"obs": ["x", "v"]}), 3 * V + 30 * X)
    going_on = {"gamma": 0.5, "features": "columns", "holdout": 0}
    np.testing.assert_allclose(
        dpeval.fit(earlier.assign(terminated=False), column=state, **going_on).theta,
        dpeval.fit(NAMED.assign(terminated=False), **going_on).theta,
    )


def test_files_keep_the_order_of_their_columns(tmp_path):
    for orient in ("records", "columns", "index", "split", "table"):
        NAMED.to_json(tmp_path / f"{orient}.json", orient=orient, indent=2, double_precision=15)
    for compression in (None, "gzip"):
        with h5py.File(tmp_path / f"{compression}.h5", "w") as file:
            for name in NAMED:
                file.create_dataset(name, data=NAMED[name], compression=compression)
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(fit(path).predict(STATES), VALUES, err_msg=path.name)


def test_values_come_in_the_order_of_a_vector_logs_rows():
    states = STATES.reshape(8, 3, 2)
    log = {"obs": states, "next_obs": states, "reward": np.ones((8, 3))}
    np.testing.assert_allclose(fit(NAMED).predict(log), VALUES)


def to_pandas(columns):
    return pa.table(columns).to_pandas()


def to_pandas_on_arrow(columns):
    return pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype)


def to_polars(columns):
    return pl.from_arrow(pa.table(columns))


TABLES = [pa.table, to_polars, to_pandas, to_pandas_on_arrow]


@pytest.mark.parametrize("table", TABLES)
def test_a_cell_may_hold_lists_within_lists(table):
    states = np.random.default_rng(1).random((24, 2, 2))
    values = states.reshape(24, 4) @ [1, 2, 3, 4]
    log = table(
        {**ENDS, "obs": states.tolist(), "next_obs": states[::-1].tolist(), "reward": values}
    )
    model = fit(log)
    np.testing.assert_allclose(model.theta, [1, 2, 3, 4])
    np.testing.assert_allclose(model.predict(log), values)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("names", [["a", "b"], [4, 7]])
def test_a_null_category_is_a_missing_cell(table, names):
    whole, holed = (pa.array([*names, last]).dictionary_encode() for last in (names[0], None))
    rest = {"reward": [1.0, 2.0, 1.0], "terminated": [False, True, True]}
    with pytest.raises(dpeval.Error, match="column state: in row 2"):
        fit(table({"state": holed, "next_state": whole, **rest}), "tabular")
    following = pa.array([names[1], None, None]).dictionary_encode()
    model = fit(table({"state": whole, "next_state": following, **rest}), "tabular")
    np.testing.assert_allclose(model.predict(names), [1 + 0.9 * 2 / 2, 2])


def test_minaris_tuples_keep_their_order_past_ten_parts(tmp_path):
    states = np.random.default_rng(2).random((30, 2, 12))
    with h5py.File(tmp_path / "main_data.hdf5", "w") as file:
        for number, pair in enumerate(states):
            episode = file.create_group(f"episode_{number}")
            for k in range(12):
                episode[f"observations/_index_{k}"] = pair[:, k]
            episode["rewards"] = [pair[0] @ np.arange(1, 13)]
            episode["terminations"] = [True]
            episode["truncations"] = [False]
    np.testing.assert_allclose(fit(tmp_path / "main_data.hdf5").theta, np.arange(1, 13))


INTERRUPTED = """
import signal, threading, time
import numpy as np
import dpeval

class Slow:
    shape = (10**6, 2)

    def __getitem__(self, span):
        if span.start and not hasattr(self, "is_sent"):
            self.is_sent = True
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            for _ in range(100):
                time.sleep(0.005)
        return np.ones((len(range(*span.indices(10**6))), 2))

signal.signal(signal.SIGINT, signal.default_int_handler)
log = {"obs": Slow(), "reward": np.ones(10**6), "next_obs": np.zeros((10**6, 2))}
tiny = {"obs": np.eye(2), "reward": [1, 2], "next_obs": np.zeros((2, 2)), "terminated": [1, 1]}
model = dpeval.fit(tiny, gamma=0.9, features="columns", holdout=0)
try:
    %s
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize(
    "call", ["dpeval.fit(log, gamma=0.9)", "model.predict(log)", "model.score(log)"]
)
def test_ctrl_c_while_a_frame_is_read_raises_and_ends_cleanly(call):
    done = subprocess.run(
        [sys.executable, "-c", INTERRUPTED % call], capture_output=True, check=False
    )
    assert (done.returncode, done.stdout) == (0, b"interrupted\n"), done.stderr


def test_a_vector_logs_states_may_be_single_numbers(tmp_path):
    x, v = np.random.default_rng(0).random((2, 8, 3))
    log = {"x": x, "v": v, "reward": x - 2 * v, "next_x": v, "next_v": x}
    log["terminated"] = np.ones((8, 3), bool)
    options = {"gamma": 0, "features": "columns", "holdout": 0}
    model = dpeval.fit(log, **options)
    np.testing.assert_allclose(model.predict({"v": v, "x": x}), (x - 2 * v).ravel(), atol=1e-6)

    log = {"obs": x, "reward": 3 * x, "next_obs": v, "terminated": log["terminated"]}
    model = dpeval.fit(log, **options)
    np.savez(tmp_path / "log.npz", **log)
    for data in (log, tmp_path / "log.npz"):
        np.testing.assert_allclose(model.predict(data), 3 * x.ravel(), atol=1e-6)
    with pytest.raises(dpeval.Error, match="is 3, but must be 1"):
        model.predict({"obs": x, "reward": np.ones(8)})
