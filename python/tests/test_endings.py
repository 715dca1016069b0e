"""How episodes end, in the layouts that other libraries keep."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dpeval

# Ten episodes walk from state 0 to state 3, with a reward of 1 a step.
STATES = np.tile([0, 1, 2], 10)
ENDS = STATES == 2
NEVER = np.zeros(30, bool)
BARE = {"obs": STATES, "reward": np.ones(30), "next_obs": STATES + 1}


def values(data, **options):
    model = dpeval.fit(data, gamma=0.5, features="tabular", holdout=0, **options)
    return model.predict(np.array([0, 1, 2]))


def assert_terminated(data, **options):
    np.testing.assert_allclose(values(data, **options), [1.75, 1.5, 1.0], rtol=1e-5)


@pytest.mark.parametrize("more", [{}, {"done": ENDS}, {"episode": np.arange(30) // 3}])
def test_a_log_that_cannot_tell_takes_the_keyword(more):
    log = pd.DataFrame(BARE | more)
    with pytest.raises(dpeval.Error, match="--endings terminated"):
        values(log)
    assert_terminated(log, endings="terminated")
    model = dpeval.fit(log, gamma=0.5, features="tabular", holdout=0, endings="limit:4")
    np.testing.assert_allclose(model.predict(log), np.tile([1.75, 1.5, 1.0], 10), rtol=1e-5)
    with pytest.raises(dpeval.Error, match="--endings"):
        model.score(log)
    model.score(log, endings="terminated")


def test_a_mask_is_named_with_its_role():
    log = BARE | {"masks": 1.0 - ENDS}
    with pytest.raises(dpeval.Error, match="continues=masks"):
        values(log)
    assert_terminated(log, column={"continues": "masks"})


def test_torchrl_keeps_a_step_under_next():
    later = {"observation": STATES + 1, "reward": np.ones((30, 1)), "truncated": NEVER[:, None]}
    later |= {"done": ENDS[:, None], "terminated": ENDS[:, None]}
    assert_terminated({"observation": STATES, "done": NEVER, "terminated": NEVER, "next": later})
    nested = {("next", key): values for key, values in later.items()}
    assert_terminated({"observation": STATES, "reward": np.zeros(30), "done": NEVER} | nested)


def test_a_loaded_buffer_ends_at_its_position(tmp_path):
    arrays = {
        key: np.append(array, [0, 0, 0]) for key, array in (BARE | {"terminated": ENDS}).items()
    }
    np.savez(tmp_path / "buffer.npz", **arrays, pos=30, full=False)
    assert_terminated(tmp_path / "buffer.npz")
    assert_terminated(np.load(tmp_path / "buffer.npz"))
    assert_terminated(arrays | {"pos": 30, "full": False})


def test_a_buffer_that_was_not_told_of_time_limits():
    arrays = {
        "observations": STATES,
        "next_observations": STATES + 1,
        "rewards": np.ones(30),
        "dones": ENDS,
    }
    buffer = SimpleNamespace(
        **{key: array[:, None] for key, array in arrays.items()},
        pos=0,
        full=True,
        optimize_memory_usage=False,
        handle_timeout_termination=False,
    )
    with pytest.raises(dpeval.Error, match="limit:3"):
        values(buffer)
    assert_terminated(buffer, endings="terminated")


def test_imitation_keeps_one_more_state_in_each_episode():
    log = {"obs": np.tile([0, 1, 2, 3], 10), "rews": np.ones(30), "indices": np.arange(3, 30, 3)}
    assert_terminated(log | {"terminal": np.ones(10, bool)}, endings="terminated")


def test_time_limits_among_lost_rows_give_a_right_start_value_or_none():
    rng = np.random.default_rng(0)
    paths = rng.normal(size=(40, 1)) + np.cumsum(rng.normal(0.2, 0.1, (40, 31)), axis=1)
    log = pd.DataFrame({"obs": paths[:, :-1].ravel(), "next_obs": paths[:, 1:].ravel()})
    log = log.assign(reward=log.obs, terminated=False)

    def fit(rows):
        return dpeval.fit(rows, gamma=0.5, features="linear", holdout=0)

    whole = fit(log)
    assert whole.start_value == pytest.approx(whole.predict(paths[:, :1]).mean())
    assert fit(log[rng.random(len(log)) > 0.2]).start_value is None


def test_a_struct_under_next_is_read_as_its_fields():
    later = {"obs": [1, 2], "reward": [5.0, 6.0], "terminated": [False, True]}
    rows = [dict(zip(later, row)) for row in zip(*later.values())]
    log = {"obs": [0, 1], "terminated": [False, False], "next": rows}
    for frame in [pl.DataFrame(log), pa.table(log)]:
        model = dpeval.fit(frame, gamma=0.5, features="tabular", holdout=0)
        assert model.predict([[0], [1]]) == pytest.approx([8, 6])


def test_episodes_may_hold_their_steps_as_rlds_does():
    def episode(states, rewards, is_over):
        last = np.arange(len(states)) == len(states) - 1
        flags = {"is_first": last[::-1], "is_last": last, "is_terminal": last & is_over}
        return {"observation": {"cell": np.array(states)}, "reward": np.array(rewards), **flags}

    def listed(steps):
        rows = zip(*({**steps, "observation": steps["observation"]["cell"]}).values())
        return (dict(zip(steps, row)) for row in rows)

    stacked = [episode([0, 1, 2], [5.0, 6.0, 0.0], True), episode([3, 0], [1.0, 0.0], False)]
    for form in [dict, listed, lambda steps: list(listed(steps))]:
        data = [{"reward": 99, "steps": form(steps)} for steps in stacked]
        model = dpeval.fit(data, gamma=0.5, features="tabular", holdout=0)
        assert model.predict([[0], [1], [3]]) == pytest.approx([8, 6, 5])
