#!/usr/bin/env python3
"""Time the replay log beside cpprb and Stable-Baselines3, through Python, in alternating rounds of one run.

Needs the package `dormouse-db`, those in requirements.txt, 10 GB of RAM and 8 GB of disk.
"""

import argparse
import functools
import itertools
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dormouse
import numpy as np

BATCH, EPISODE, NEW_STEPS = 256, 200, 1000
# About the actor and the two critics of SAC with its default network, for 17 floats.
WEIGHT_BYTES = 1 << 20
Job = Callable[[], object]


@dataclass
class Workload:
    """A kind of step, and how many of them are drawn from and saved."""

    name: str
    shape: tuple[int, ...]
    dtype: Any
    action_width: int
    steps_drawn_from: int
    steps_saved: int

    def __post_init__(self) -> None:
        rng = np.random.default_rng(0)
        self.observations = rng.integers(256, size=(EPISODE, *self.shape), dtype=np.uint8).astype(self.dtype)
        self.action = rng.random(self.action_width, np.float32)

    def push(self, writer: Any, count: int) -> None:
        for step in range(count):
            writer.push_step(self.observations[step % EPISODE], self.action, 0.5, step % EPISODE == EPISODE - 1)

    def add(self, buffer: Any, count: int) -> None:
        for step in range(count):
            seen, following = self.observations[step % EPISODE], self.observations[(step + 1) % EPISODE]
            buffer.add(obs=seen, act=self.action, rew=0.5, next_obs=following, done=step % EPISODE == EPISODE - 1)
            if step % EPISODE == EPISODE - 1:
                buffer.on_episode_end()

    def raw_bytes(self, steps: int) -> int:
        """Each step has an observation, an action, a reward and a flag."""
        return steps * (self.observations[0].nbytes + self.action.nbytes + 4 + 1)

    def store(self, path: Path, steps: int) -> dormouse.Store:
        store = dormouse.open(path, create=True)
        store.configure(steps_max=steps)
        for _ in range(steps // NEW_STEPS):
            with store.transaction() as transaction:
                self.push(transaction, NEW_STEPS)
        return store

    def cpprb_buffers(self) -> dict[str, Any]:
        """Full buffers in cpprb's two forms: with next observations of their own, and with shared ones."""
        from cpprb import PrioritizedReplayBuffer

        observation, steps = {"shape": self.shape, "dtype": self.dtype}, self.steps_drawn_from
        columns = {"obs": observation, "act": {"shape": self.action_width}, "rew": {}, "done": {}}
        buffers = {
            "cpprb": PrioritizedReplayBuffer(steps, columns | {"next_obs": observation}),
            "cpprb, next_of": PrioritizedReplayBuffer(steps, columns, next_of="obs"),
        }
        for buffer in buffers.values():
            self.add(buffer, steps)
        return buffers


def medians(jobs: Mapping[str, Job], rounds: int, calls: int = 1, before: Job = lambda: None) -> dict[str, float]:
    """The median seconds of a call of each job. `before` is not timed."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _, (name, job) in itertools.product(range(rounds), jobs.items()):
        before()
        for _ in range(calls):
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(values) for name, values in seconds.items()}


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def report(workload: Workload, what: str, ours: float, theirs: float, target: float | None, unit: str = "µs") -> None:
    scale, verdict = {"µs": 1e6, "ms": 1e3}[unit], ""
    if target:
        verdict = f"{target:g} times: {'met' if theirs / ours >= target else 'missed'}"
    cells = f"{ours * scale:,.1f} {unit}", f"{theirs * scale:,.1f} {unit}", f"{theirs / ours:.2f} times", verdict
    print_row(workload.name, what, *cells)


def time_draws_and_pushes(workload: Workload, folder: Path, rounds: int) -> None:
    buffers, errors = workload.cpprb_buffers(), np.random.default_rng(1).random(BATCH, np.float32) + 0.01
    with workload.store(folder / "drawn.mem", workload.steps_drawn_from) as store:
        # A learner holds each batch until it has the next, which matters to how RAM is reused.
        held: dict[int, Any] = {}

        def ours(replay: dormouse.Replay) -> None:
            batch = held[id(replay)] = replay.sample(BATCH, 1)
            replay.update(batch.numbers, errors)

        def theirs(buffer: Any) -> None:
            batch = held[id(buffer)] = buffer.sample(BATCH)
            buffer.update_priorities(batch["indexes"], errors)

        jobs = {name: functools.partial(theirs, buffer) for name, buffer in buffers.items()}
        jobs["cached"] = functools.partial(ours, store.replay())
        jobs["uncached"] = functools.partial(ours, store.replay(cache_bytes=0))
        jobs["one thread"] = functools.partial(ours, store.replay(threads=1))
        medians(jobs, 1, calls=100)
        found = medians(jobs, rounds, calls=20)
        best = min(found[name] for name in buffers)
        report(workload, "Draw, read and update 256, from the cache", found["cached"], best, 2)
        report(workload, "The same on one thread", found["one thread"], best, None)
        report(workload, "The same from the page cache", found["uncached"], best, 1)

        recorder = store.recorder()

        def push_and_flush() -> None:
            workload.push(recorder, NEW_STEPS)
            recorder.flush()

        pushes: dict[str, Job] = {
            name: functools.partial(workload.add, peer, NEW_STEPS) for name, peer in buffers.items()
        }
        pushes |= {"queued": lambda: workload.push(recorder, NEW_STEPS), "durable": push_and_flush}
        found = {name: seconds / NEW_STEPS for name, seconds in medians(pushes, rounds, before=recorder.flush).items()}
        best = min(found[name] for name in buffers)
        report(workload, "Push a step through the recorder", found["queued"], best, 2)
        report(workload, "The same, and wait until 1,000 are durable", found["durable"], best, None)


def measure_sizes(workload: Workload, folder: Path) -> None:
    """The size of a log that has just become full, and then while each step is replaced twice."""
    path, steps = folder / "sized.mem", workload.steps_drawn_from
    raw = workload.raw_bytes(steps)

    def bytes_on_disk() -> int:
        return sum(file.stat().st_size for file in path.iterdir() if file.suffix != ".lock")

    def show(what: str, size: float) -> None:
        verdict = f"1.1: {'met' if size <= 1.1 * raw else 'missed'}"
        print_row(
            workload.name,
            what,
            f"{size / 1e6:,.1f} MB",
            f"{raw / 1e6:,.1f} MB raw",
            f"{size / raw:.3f} of raw",
            verdict,
        )

    workload.store(path, steps).close()
    show("Bytes on disk", bytes_on_disk())
    found = []
    with dormouse.open(path) as store:
        for _ in range(200):
            with store.transaction() as transaction:
                workload.push(transaction, steps // 100)
            found.append(bytes_on_disk())
    show("The same while steps expire, on average", statistics.mean(found))
    show("The same at its peak", max(found))


def time_checkpoints(workload: Workload, folder: Path, rounds: int) -> None:
    import gymnasium
    from dormouse import sb3
    from stable_baselines3 import SAC

    path = folder / "saved.mem"
    workload.store(path, workload.steps_saved).close()

    class World(gymnasium.Env):
        # Bounds other than 0 and 255 keep SB3 from transposing the pictures.
        observation_space = gymnasium.spaces.Box(0, 254, workload.shape, workload.dtype)
        action_space = gymnasium.spaces.Box(-1, 1, (workload.action_width,))

    # Only its buffer is saved, so it needs no real network.
    theirs = SAC("MlpPolicy", World(), buffer_size=workload.steps_saved, policy_kwargs={"net_arch": []})
    own_buffer: Any = theirs.replay_buffer
    for array in own_buffer.observations, own_buffer.next_observations:
        array.reshape(-1, *workload.observations.shape)[:] = workload.observations
    buffer = sb3.ReplayBuffer(
        workload.steps_saved, World.observation_space, World.action_space, path=path, commit_every=10**9
    )
    weights = np.random.default_rng(2).bytes(WEIGHT_BYTES)

    def add_steps() -> None:
        for step in range(NEW_STEPS):
            seen, following = workload.observations[[step % EPISODE]], workload.observations[[(step + 1) % EPISODE]]
            buffer.add(seen, following, workload.action, np.ones(1), np.zeros(1, bool), [{}])

    new_bytes = weights + np.random.default_rng(3).bytes(workload.raw_bytes(NEW_STEPS))

    def write_plain_file() -> None:
        with open(folder / "plain", "wb") as file:
            file.write(new_bytes)
            file.flush()
            os.fdatasync(file.fileno())

    jobs: dict[str, Job] = {
        "ours": lambda: buffer.commit({"weights": weights}),
        "plain": write_plain_file,
        "theirs": lambda: theirs.save_replay_buffer(folder / "buffer.pkl"),
    }
    found = []
    for _ in range(rounds):
        add_steps()
        found.append(medians(jobs, 1))
        # Or our next sync would wait for the disk to take the file that SB3 has left in the page cache.
        (folder / "buffer.pkl").unlink()
        (folder / "plain").unlink()
        os.sync()
    # Means, so that the commits which also merge segments count.
    means = {name: statistics.mean(seconds[name] for seconds in found) for name in jobs}
    what = f"Checkpoint after 1,000 new steps among {workload.steps_saved:,}"
    report(workload, what, means["ours"], means["theirs"], 20, "ms")
    report(workload, "Its new bytes alone, synced to a plain file", means["plain"], means["theirs"], None, "ms")
    buffer.store.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="a folder on the disk to measure; by default a temporary one")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--pictures", type=int, default=100_000, help="how many pictures a checkpoint is among")
    parser.add_argument("--no-checkpoints", action="store_true", help="leave out what needs Stable-Baselines3")
    options = parser.parse_args()
    workloads = [
        Workload("17 floats", (17,), np.float32, 6, 100_000, 100_000),
        Workload("376 floats", (376,), np.float32, 17, 100_000, 100_000),
        Workload("84 x 84 x 3 bytes", (84, 84, 3), np.uint8, 6, 10_000, options.pictures),
    ]
    print_row("Observation", "Work", "Dormouse", "Peer", "Ratio", "Target")
    print_row(*["---"] * 6)
    for workload in workloads:
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            time_draws_and_pushes(workload, Path(folder), options.rounds)
            measure_sizes(workload, Path(folder))
            if not options.no_checkpoints:
                time_checkpoints(workload, Path(folder), options.rounds)


if __name__ == "__main__":
    main()
