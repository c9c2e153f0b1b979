"""Running the Rust jobs, taking measurements, and printing tables."""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Bench:
    """The options of one run."""

    work: Path  # the folder for data, indexes and scratch stores
    jobs: Path  # the program `dormouse-bench`
    c_jobs: Path  # the program of tools/c/bench/features.cpp
    program: Path  # the command line
    rows: int
    peers: Sequence[str]
    features: Sequence[str]

    def command(self, *arguments: object) -> list[str]:
        return [str(part) for part in (self.jobs, *arguments)]

    def job(self, *arguments: object) -> Any:
        """The figures that a Rust job prints."""
        return json.loads(subprocess.check_output(self.command(*arguments)))

    def scratch(self, name: str) -> Path:
        return fresh(self.work / "scratch" / name)


def fresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def take_turns(*jobs: Callable[[], object], rounds: int = 3) -> list[float]:
    """Each job's median seconds, after a round that warms the caches. Taking turns evens out the machine's load."""
    timings = [[seconds(job) for job in jobs] for _ in range(rounds + 1)]
    return [median(taken) for taken in zip(*timings[1:], strict=True)]


@contextmanager
def one_core() -> Iterator[None]:
    """Holds every thread of this process, and its new children, to one core, whatever pools a peer has."""

    def allow(cores: set[int]) -> None:
        for thread in os.listdir("/proc/self/task"):
            with suppress(ProcessLookupError):  # It has ended meanwhile.
                os.sched_setaffinity(int(thread), cores)

    cores = os.sched_getaffinity(0)
    allow({max(cores)})
    try:
        yield
    finally:
        allow(cores)


def in_new_process(job: Callable[..., T], *arguments: object) -> T:
    """Runs a job in a new process, so that the RAM of earlier jobs neither counts nor helps."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def ram_bytes(field: str) -> int:
    """VmRSS for now, or VmHWM for the peak."""
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def read_calls() -> int:
    """How many read system calls this process has made, including two for each call of this function."""
    return int(re.findall(r"syscr: (\d+)", Path("/proc/self/io").read_text())[0])


def written_bytes() -> int:
    """What all threads of this process have handed to the system to write so far."""
    return int(re.findall(r"wchar: (\d+)", Path("/proc/self/io").read_text())[0])


def device_bytes(folder: Path, job: Callable[[], object]) -> int:
    """What the block device under the folder is sent during a job, the journal included."""
    device = folder.stat().st_dev

    def written() -> int:
        subprocess.run(["sync", "--file-system", folder], check=True)
        return 512 * int(Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/stat").read_text().split()[6])

    before = written()
    job()
    return written() - before


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    print(f"\n### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def ratio_text(ratio: float | None) -> str:
    return f"{ratio:.2f}×" if ratio else "-"


def print_ranges(ratios: Mapping[str, Sequence[float | None]]) -> None:
    """One line with the least and the greatest of each ratio. None stands for one that could not be formed."""
    known = {title: [ratio for ratio in values if ratio] for title, values in ratios.items()}
    ranges = (f"{title}: {ratio_text(min(row))} to {ratio_text(max(row))}." for title, row in known.items() if row)
    print("\nRanges of all sets.", *ranges, flush=True)
