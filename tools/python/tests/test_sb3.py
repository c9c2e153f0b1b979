"""The replay buffer for Stable-Baselines3, checked against that package's own."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest

pytest.importorskip("stable_baselines3")

import torch
from gymnasium import spaces
from stable_baselines3 import DQN, SAC
from stable_baselines3.common import buffers

from dormouse.sb3 import Checkpoints, ReplayBuffer, load_checkpoint

STATE, TORQUE = spaces.Box(0, 1e6, (1,)), spaces.Box(-1, 1, (2,))


def transitions(buffer: Any) -> dict[float, list[float]]:
    """For each observation that is drawn, its action and all that a target is made of."""
    drawn = buffer.sample(4000)
    seen, following = (part["state"] if isinstance(part, dict) else part for part in (drawn[0], drawn[2]))
    discounts = (1 - drawn.dones) * (1 if drawn.discounts is None else drawn.discounts)
    rows = torch.hstack([seen, drawn.actions, drawn.rewards, discounts, following * (discounts > 0)]).tolist()
    return {row[0]: row[1:] for row in rows}


@pytest.mark.parametrize(
    ("own", "options"),
    [
        (buffers.ReplayBuffer, {}),
        (buffers.DictReplayBuffer, {}),
        (buffers.NStepReplayBuffer, {"n_steps": 3, "gamma": 0.5}),
    ],
)
def test_the_buffer_gives_the_same_transitions_as_those_of_sb3(path: Path, own: Any, options: dict[str, Any]) -> None:
    is_named, rng = own is buffers.DictReplayBuffer, np.random.default_rng(0)
    space = spaces.Dict(state=STATE) if is_named else STATE
    both = (
        own(999, space, TORQUE, n_envs=3, **options),
        ReplayBuffer(999, space, TORQUE, n_envs=3, path=path, **options),
    )
    marks = iter(np.arange(1000, dtype=np.float32).reshape(-1, 1))
    seen = np.array([next(marks) for _ in range(3)])
    for tick in range(30):
        following, done = np.array([next(marks) for _ in range(3)]), (rng.random(3) < 0.2) | (tick == 29)
        observations = [{"state": part} if is_named else part for part in (seen, following)]
        infos = [{"TimeLimit.truncated": ended and rng.random() < 0.5} for ended in done]
        action, reward = rng.random((3, 2), np.float32), rng.integers(9, size=3).astype(np.float32)
        for buffer in both:
            buffer.add(observations[0], observations[1], action, reward, done, infos)
        seen = np.where(done[:, None], [next(marks) for _ in range(3)], following)
    expected, found = map(transitions, both)
    assert found == expected and len(found) == 90 and both[1].size() == both[0].size()


@pytest.mark.parametrize(("algorithm", "world"), [(SAC, "Pendulum-v1"), (DQN, "CartPole-v1")])
def test_a_model_goes_on_from_its_checkpoint(path: Path, algorithm: Any, world: str) -> None:
    assert load_checkpoint(algorithm, path, None) is None
    options = {
        "replay_buffer_class": ReplayBuffer,
        "replay_buffer_kwargs": {"path": path, "n_steps": np.int64(2), "gamma": 0.99},
    }
    model = algorithm("MlpPolicy", world, policy_kwargs={"net_arch": [8]}, learning_starts=20, seed=0, **options)
    model.learn(32, callback=Checkpoints(every=10))
    model.replay_buffer.store.close()

    resumed: Any = load_checkpoint(algorithm, path.rename(path.with_name("moved.mem")), model.get_env())
    assert (resumed.num_timesteps, resumed.replay_buffer.size(), resumed.replay_buffer.n_steps) == (32, 32, 2)
    assert all(map(torch.equal, resumed.policy.parameters(), model.policy.parameters()))
    steps = resumed.learn(8, callback=Checkpoints(), reset_num_timesteps=False).replay_buffer.store.steps()
    assert len(steps) == 40 and (steps.truncated | steps.terminated)[31], "the restart must end the episode"
