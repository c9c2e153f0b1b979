"""Stable-Baselines3's SAC on Pendulum, with a replay buffer that survives being killed.

    pip install stable-baselines3
    python sac_pendulum.py agent.mem              # Kill it at any moment, and run it again.
    python sac_pendulum.py agent.mem --kills 5    # Or let it be killed five times, at random.
    python sac_pendulum.py                        # The same with SB3's own buffer, to compare.

It ends by printing the mean return of the policy. A random one gets about -1200, and a good one about -150.
"""

import argparse
import random
import subprocess
import sys
import time

import gymnasium
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from dormouse.sb3 import Checkpoints, ReplayBuffer, load_checkpoint

WORLD = "Pendulum-v1"
CHECKPOINT_STEPS = 250


def train(store: str | None, steps: int, seed: int) -> SAC:
    world = gymnasium.make(WORLD)
    model = load_checkpoint(SAC, store, world) if store else None
    if model is None:
        model = SAC(
            "MlpPolicy",
            world,
            learning_rate=2e-3,
            policy_kwargs={"net_arch": [64, 64]},
            replay_buffer_class=ReplayBuffer if store else None,
            replay_buffer_kwargs={"path": store} if store else None,
            seed=seed,
        )
    else:
        # Loading seeds the world as at the start, which would play the first episodes again.
        model.set_random_seed(seed + model.num_timesteps)
    print(f"starting at step {model.num_timesteps}", flush=True)
    checkpoints = Checkpoints(every=CHECKPOINT_STEPS) if store else None
    return model.learn(steps - model.num_timesteps, callback=checkpoints, reset_num_timesteps=False)


def kill_once(command: list[str], seconds_max: float) -> None:
    """Starts to train, and kills that process at a random moment."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout
        print(run.stdout.readline(), end="")
        seconds = random.uniform(0, seconds_max)
        time.sleep(seconds)
        run.kill()
    print(f"killed after {seconds:.1f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store", nargs="?")
    parser.add_argument("--steps", type=int, default=8000, help="how many steps to train for, over all runs")
    parser.add_argument("--kills", type=int, default=0, help="how many runs to kill before the last")
    parser.add_argument("--kill-within", type=float, default=15, metavar="SECONDS")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.kills and not options.store:
        parser.error("only a run with a store can go on after a kill")
    torch.set_num_threads(1)

    for _ in range(options.kills):
        command = [sys.executable, __file__, options.store, f"--steps={options.steps}", f"--seed={options.seed}"]
        kill_once(command, options.kill_within)
    model = train(options.store, options.steps, options.seed)
    mean, deviation = evaluate_policy(model, make_vec_env(WORLD, n_envs=20, seed=1000), n_eval_episodes=40)
    print(f"return {mean:.0f} ± {deviation:.0f} after {model.num_timesteps} steps")


if __name__ == "__main__":
    main()
