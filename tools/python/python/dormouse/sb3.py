"""A replay buffer for Stable-Baselines3 that lies on disk, and shares its commits with the model.

    model = SAC("MlpPolicy", env, replay_buffer_class=ReplayBuffer, replay_buffer_kwargs={"path": "agent.mem"})
    model.learn(10_000, callback=Checkpoints(every=1000))
    model = load_checkpoint(SAC, "agent.mem", env)  # After a kill.

It needs the package `stable-baselines3`, from version 2.7 on.
"""

import io
import json
import os
from typing import Any, NoReturn, TypeVar

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.buffers import BaseBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.type_aliases import DictReplayBufferSamples, ReplayBufferSamples

import dormouse

__all__ = ["Checkpoints", "ReplayBuffer", "load_checkpoint", "save_checkpoint"]

MODEL_STATE = "sb3.model"
OPTIONS_STATE = "sb3.buffer"

Algorithm = TypeVar("Algorithm", bound=OffPolicyAlgorithm)


class ReplayBuffer(BaseBuffer):
    """The `replay_buffer_class` for SAC, TD3, DDPG and DQN. Each environment's steps go to a stream of their own.

    Its `replay_buffer_kwargs` are:
        path: The store, which is made if it is not there. The steps that it holds are learned from too.
        n_steps, gamma: For returns over several steps. Give both, since a buffer is not told the algorithm's `gamma`.
        commit_every: Steps are committed so many at a time, and are drawn only from then on.
        cache_bytes: The most RAM to keep steps in.
    """

    def __init__(
        self,
        buffer_size: int,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        device: Any = "auto",
        n_envs: int = 1,
        optimize_memory_usage: bool = False,
        *,
        path: str | os.PathLike[str],
        n_steps: int = 1,
        gamma: float | None = None,
        commit_every: int = 100,
        cache_bytes: int | None = None,
    ) -> None:
        # `optimize_memory_usage` asks for each observation to be stored once, which is always so.
        super().__init__(buffer_size, observation_space, action_space, device, n_envs)
        if n_steps > 1 and gamma is None:
            raise dormouse.InvalidError("n_steps needs the algorithm's gamma beside it in replay_buffer_kwargs")
        self.n_steps, self.gamma, self.commit_every = n_steps, 1.0 if gamma is None else gamma, commit_every
        self.store = dormouse.open(path, create=True)
        self.store.configure(steps_max=buffer_size)
        self._replay = self.store.replay(cache_bytes=cache_bytes)
        self._transaction, self._uncommitted = self.store.transaction(), 0
        self._expected: list[Any] = [None] * n_envs
        """The observation with which each environment's episode would go on."""

    def add(
        self,
        obs: Any,
        next_obs: Any,
        action: np.ndarray,
        reward: np.ndarray,
        done: np.ndarray,
        infos: list[dict[str, Any]],
    ) -> None:
        """Takes one step of each environment."""
        actions = action.reshape(self.n_envs, self.action_dim)
        if actions.dtype == np.float64:
            actions = actions.astype(np.float32)
        for stream in range(self.n_envs):
            observed, following = self._observation(obs, stream), self._observation(next_obs, stream)
            # After a restart or a reset, this observation is not what the last action led to.
            if not _are_equal(observed, self._expected[stream]):
                self._transaction.end_episode(stream)
            truncated = bool(done[stream] and infos[stream].get("TimeLimit.truncated", False))
            self._transaction.push_step(
                observed,
                actions[stream],
                reward[stream],
                terminated=done[stream] and not truncated,
                truncated=truncated,
                stream=stream,
                final_observation=following if truncated else None,
            )
            self._expected[stream] = following
        self._uncommitted += self.n_envs
        if self._uncommitted >= self.commit_every:
            self.commit()

    def commit(self, states: dict[str, bytes] | None = None) -> None:
        """Makes the steps so far durable, in one transaction with these states."""
        transaction, self._transaction, self._uncommitted = self._transaction, self.store.transaction(), 0
        # If the commit fails its steps are lost, so the next steps must start new episodes.
        expected, self._expected = self._expected, [None] * self.n_envs
        for name, data in (states or {}).items():
            transaction.put_state(name, data)
        transaction.commit()
        self._expected = expected

    def sample(self, batch_size: int, env: Any = None) -> Any:
        """Draws uniformly. `env` is the `VecNormalize` wrapper, if there is one."""
        # Only committed steps can be drawn. Early in a run, the uncommitted ones are a large share of all.
        if 10 * self._uncommitted > len(self.store.step_range()):
            self.commit()
        # NumPy's global generator is the one that the algorithm's seed sets.
        seed = int(np.random.randint(1 << 62))  # noqa: NPY002
        batch = self._replay.sample(batch_size, uniform=True, n_steps=self.n_steps, discount=self.gamma, seed=seed)
        if not len(batch):
            raise dormouse.InvalidError("the replay buffer has no steps to draw")
        samples = DictReplayBufferSamples if isinstance(batch.observations, dict) else ReplayBufferSamples
        return samples(
            observations=self._tensors(batch.observations, env),
            actions=self.to_torch(batch.actions[:, 0], copy=False),
            next_observations=self._tensors(batch.next_observations, env),
            dones=self.to_torch((batch.discounts == 0).astype(np.float32), copy=False),
            rewards=self.to_torch(self._normalize_reward(batch.returns, env), copy=False),
            discounts=self.to_torch(batch.discounts, copy=False) if self.n_steps > 1 else None,
        )

    def size(self) -> int:
        """How many steps it holds for each environment."""
        return min(len(self.store.step_range()) + self._uncommitted, self.buffer_size) // self.n_envs

    def reset(self) -> None:
        """Removes all steps from the store."""
        self._transaction.clear_steps()
        self.commit()

    def _get_samples(self, batch_inds: np.ndarray, env: Any = None) -> NoReturn:
        raise NotImplementedError("steps have no positions in this buffer; use sample, or store.steps")

    def _observation(self, batch: Any, stream: int) -> Any:
        """A copy of one environment's observation, since the environments reuse their arrays."""
        if isinstance(self.obs_shape, dict):
            return {name: np.array(batch[name][stream]).reshape(shape) for name, shape in self.obs_shape.items()}
        return np.array(batch[stream]).reshape(self.obs_shape)

    def _tensors(self, observations: Any, env: Any) -> Any:
        if isinstance(observations, dict):
            named: Any = self._normalize_obs({name: array[:, 0] for name, array in observations.items()}, env)
            return {name: self.to_torch(array, copy=False) for name, array in named.items()}
        return self.to_torch(np.asarray(self._normalize_obs(observations[:, 0], env)), copy=False)

    def __reduce__(self) -> NoReturn:
        raise TypeError("this replay buffer is on disk already; use dormouse.sb3.save_checkpoint")


def _are_equal(observation: Any, other: Any) -> bool:
    if other is not None and isinstance(observation, dict):
        return all(np.array_equal(array, other[name]) for name, array in observation.items())
    return other is not None and np.array_equal(observation, other)


def save_checkpoint(model: OffPolicyAlgorithm) -> None:
    """Commits the model's weights, optimisers and counts together with its newest steps."""
    if not isinstance(model.replay_buffer, ReplayBuffer):
        raise TypeError("the model needs replay_buffer_class=dormouse.sb3.ReplayBuffer")
    # The path is left out, so that the store can be moved.
    options = {name: np.asarray(value).item() for name, value in model.replay_buffer_kwargs.items() if name != "path"}
    saved = io.BytesIO()
    model.save(saved)
    model.replay_buffer.commit({MODEL_STATE: saved.getvalue(), OPTIONS_STATE: json.dumps(options).encode()})


def load_checkpoint(
    algorithm: type[Algorithm], path: str | os.PathLike[str], env: Any, **changes: Any
) -> Algorithm | None:
    """The model of the last checkpoint, if there is one. `changes` are as for the algorithm's `load`.

    As `load` does, it unpickles what it reads, so use it only on a store that you trust.
    """
    with dormouse.open(path, create=True) as store:
        saved, options = store.state(MODEL_STATE), store.state(OPTIONS_STATE)
    if saved is None or options is None:
        return None
    buffer_options = {**json.loads(options), "path": path}
    return algorithm.load(io.BytesIO(saved), env, replay_buffer_kwargs=buffer_options, **changes)


class Checkpoints(BaseCallback):
    """Calls `save_checkpoint` after so many steps, and when `learn` ends."""

    def __init__(self, every: int = 1000) -> None:
        super().__init__()
        self.every, self._saved_at = every, 0

    def _on_training_start(self) -> None:
        self._saved_at = self.model.num_timesteps

    def _on_rollout_start(self) -> None:
        # Here the buffer holds every step that the model has counted, which is not so in `_on_step`.
        if self.model.num_timesteps >= self._saved_at + self.every:
            self._save()

    def _on_step(self) -> bool:
        return True

    def _on_training_end(self) -> None:
        self._save()

    def _save(self) -> None:
        model: Any = self.model
        save_checkpoint(model)
        self._saved_at = model.num_timesteps
