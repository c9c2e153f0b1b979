"""How each interface does a feature. Each function returns the seconds that it took."""

import json
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote
from urllib.request import urlopen

import dormouse
import numpy as np

from ..datasets import K
from ..measure import Bench, seconds
from .inputs import BATCH_STEPS, BATCHES, CONDITION, DREAMS, NEAR_METRES, STATE_BYTES_PER_ROW, Inputs

RUST, CLI, PYTHON, C, PAGE = "Rust", "Command line", "Python", "C", "Page"


@dataclass(frozen=True)
class Trial:
    bench: Bench
    inputs: Inputs
    store: Path
    rows: Path  # a matrix to write or to search for
    output: Path  # an empty folder


def rust(feature: str, trial: Trial) -> float:
    return float(trial.bench.job("feature", feature, trial.store, trial.rows, trial.output))


def c(feature: str, trial: Trial) -> float:
    return float(subprocess.check_output([trial.bench.c_jobs, feature, trial.store, trial.rows, trial.output]))


def python(feature: str, trial: Trial) -> float:
    rows = np.load(trial.rows)
    with ExitStack() as stores:

        def open_store() -> dormouse.Store:
            return stores.enter_context(dormouse.open(trial.store, background=False))

        if feature == "start":
            return seconds(lambda: open_store().recall("visual", rows[0]))
        return seconds(python_job(feature, trial, rows, open_store))


def python_job(
    feature: str, trial: Trial, rows: np.ndarray, open_store: Callable[[], dormouse.Store]
) -> Callable[[], object]:
    """Does the setup, and returns the part to time."""
    store = open_store()
    writers = [store, open_store()] if feature == "writers" else [store]
    night = store.nrem() if feature == "rem" else None
    state = b"\1" * STATE_BYTES_PER_ROW * len(store)

    def recall(**options: Any) -> None:
        for row in rows:
            store.recall("visual", row, **options)

    def load() -> None:
        store.remember_many({"visual": rows}, tags=trial.inputs.tags)
        store.reindex()

    def write() -> None:
        for number, row in enumerate(rows):
            writers[number % len(writers)].remember({"visual": row})

    def write_known() -> None:
        with store.transaction() as transaction:
            for row in rows:
                transaction.remember({"visual": row}, unless_known=True)

    def push_steps() -> None:
        with store.transaction() as transaction:
            for row in rows:
                transaction.push_step(row, 0, 1.0)

    def draw_steps() -> None:
        replay = store.replay()
        for _ in range(BATCHES):
            replay.sample(BATCH_STEPS, 1)

    def dream() -> None:
        assert night
        for _ in range(DREAMS):
            night.dream(lambda _: 0.0)

    jobs: dict[str, Callable[[], object]] = {
        "recall": recall,
        "tag": lambda: recall(tag="t0"),
        "where": lambda: recall(where=CONDITION),
        "near": lambda: recall(near=(0, 0), within=NEAR_METRES),
        "list": store.list,
        "newest": lambda: store.ids(where=CONDITION, order="time", descending=True, limit=K),
        "nearest": lambda: store.ids(near=(0, 0), order="distance", limit=K),
        "count": lambda: store.count(where=CONDITION),
        "count-by": lambda: store.count_by("room"),
        "load": load,
        "write": write,
        "writers": write,
        "checkpoint": lambda: store.put_state("brain", state),
        "update": lambda: store.update(where=CONDITION, fields={"label": "checked"}),
        "move": lambda: store.update(frame="map", move=(1, 2, 0)),
        "forget": lambda: store.forget(store.ids(tag="t0")),
        "push-steps": push_steps,
        "draw-steps": draw_steps,
        "forecast": store.forecast,
        "nrem": store.nrem,
        "rem": dream,
        "known": write_known,
        "evict": lambda: store.remember_many({"visual": rows}),
        "verify": lambda: dormouse.verify(store.path),
        "backup": lambda: store.backup(trial.output / "backup.mem"),
    }
    return jobs[feature]


def command_line(feature: str, trial: Trial) -> float:
    """The time includes starting the program and opening the store."""
    store, output, rows = trial.store, trial.output, np.load(trial.rows, mmap_mode="r")
    recall, fleet = ["recall", store, "--file", trial.rows], (output / "fleet").as_uri()
    push = ["sync", "push", store, fleet, "--ledger", output / "ledger"]
    export, sleep = ["export", store, output / "rows.jsonl"], ["sleep", store, "--dreams", 0]
    # The last command of each feature is timed, and those before it are its setup.
    commands: dict[str, list[list[object]]] = {
        "start": [["recall", store, f"--vector={','.join(map(str, rows[0]))}"]],
        "recall": [recall],
        "recall-cores": [recall],
        "start-recall": [recall],
        "tag": [[*recall, "--tag", "t0"]],
        "where": [[*recall, "--where", CONDITION]],
        "near": [[*recall, "--near", "0,0", "--within", NEAR_METRES]],
        "visits": [[*recall, "--visits"]],
        "list": [["list", store]],
        "list-json": [["list", store]],
        "newest": [["list", store, "--where", CONDITION, "--order", "time", "--descending", "--limit", K]],
        "nearest": [["list", store, "--near", "0,0", "--order", "distance", "--limit", K]],
        "count": [["list", store, "--where", CONDITION, "--count-by", "room"]],
        "count-by": [["list", store, "--count-by", "room"]],
        "load": [["import", store, trial.rows, "--meta", trial.inputs.folder / "tags.csv"]],
        "write-one": [["remember", store]],
        "write": [["remember", store]],
        "update": [["update", store, "--where", CONDITION, "--set", "label=checked"]],
        "move": [["update", store, "--frame", "map", "--move", "1,2,0"]],
        "forget": [["forget", store, "--tag", "t0"]],
        "forecast": [[*sleep, "--dry-run"]],
        "nrem": [sleep],
        "rem": [["sleep", store, "--dreams", DREAMS]],
        "known": [["remember", store, "--unless-known"]],
        "evict": [["import", store, trial.rows]],
        "verify": [["verify", store]],
        "backup": [["backup", store, output / "backup.mem"]],
        "export-npy": [["export", store, output / "rows.npy"]],
        "export-jsonl": [export],
        "import-jsonl": [export, ["import", output / "new.mem", output / "rows.jsonl"]],
        "push": [push],
        "push-again": [push, ["import", store, trial.rows], sleep, push],
        "pull": [push, ["sync", "pull", output / "new.mem", fleet]],
    }

    def run(arguments: list[object]) -> float:
        command = [str(part) for part in (trial.bench.program, *arguments, "--json")]
        memories = rows.tolist() if arguments[0] == "remember" else []
        lines = "\n".join(json.dumps({"vectors": {"visual": row}}) for row in memories).encode()
        return seconds(lambda: subprocess.run(command, input=lines, stdout=subprocess.DEVNULL, check=True))

    return [run(arguments) for arguments in commands[feature]][-1]


def page(feature: str, trial: Trial) -> float:
    """Makes the requests that the page would make. `tools/bench/view` adds a browser."""
    requests = {
        "first-view": ["store", "map?columns=120&rows=80&layout=visual", "timeline"],
        "click": ["memory?id=3", "nearest?id=3"],
        "count": [f"timeline?where={quote(CONDITION)}"],
        "forecast": ["forgetting"],
    }
    start, command = time.perf_counter(), [str(trial.bench.program), "view", str(trial.store), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().strip()

            def get(path: str) -> object:
                with urlopen(f"{url}api/{path}") as response:
                    return json.load(response)

            if feature != "first-view":
                get("store")
                while get("nearest?id=2") is None:  # The indexes are still loading.
                    time.sleep(0.02)
                start = time.perf_counter()
            for path in requests[feature]:
                get(path)
            return time.perf_counter() - start
        finally:
            server.terminate()


INTERFACES = {RUST: rust, CLI: command_line, PYTHON: python, C: c, PAGE: page}
