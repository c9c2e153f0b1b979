"""Running `dormouse record`, and reading the store that it writes."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import isolation


class Recorder:
    def __init__(self, program: Path, store: Path, domain: int, *options: str, **variables: str) -> None:
        isolation.require()
        self.program, self.store, self.log = program, store, store.with_suffix(".log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [program, "record", store, "--json", *options],
                env=os.environ | {"ROS_DOMAIN_ID": str(domain)} | variables,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def stderr(self) -> str:
        return self.log.read_text()

    def stop(self, how: signal.Signals = signal.SIGINT) -> Any:
        """Returns the summary."""
        self.process.send_signal(how)
        output = self.process.communicate(timeout=30)[0]
        assert self.process.returncode == 0, self.stderr()
        return json.loads(output)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


def memories(program: Path, store: Path) -> list[Any]:
    """All of a store's memories, with their vectors."""
    file = store.with_suffix(".jsonl")
    subprocess.run([program, "export", store, file], check=True, capture_output=True)
    return [line for line in map(json.loads, file.read_text().splitlines()) if "vectors" in line]


def ticks(count: int, hertz: float) -> Iterator[int]:
    """Counts at a steady rate."""
    start = time.monotonic()
    for tick in range(count):
        time.sleep(max(0.0, start + tick / hertz - time.monotonic()))
        yield tick
