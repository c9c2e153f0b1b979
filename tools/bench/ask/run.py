#!/usr/bin/env python3
"""Time a question in words through `dormouse mcp`, beside the text encoder alone.

Needs the Python package, those in requirements.txt, and `cargo build --release --all-features`.
"""

import argparse
import asyncio
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import stores
from dormouse import Encoder
from mcp import Client, StdioServerParameters

ROOT = Path(__file__).resolve().parents[3]
RATIO_MAX = 1.2
THINGS = ["sink", "red mug", "open door", "office chair", "staircase", "fire extinguisher", "laptop", "potted plant"]
SETTINGS = ["the {}", "a {} in a dark room", "a person beside the {}"]
QUESTIONS = [setting.format(thing) for thing in THINGS for setting in SETTINGS]
CASES: dict[str, dict[str, Any]] = {
    "5 visits, which is the default": {},
    "10 visits": {"limit": 10},
    "5 visits in one room of four": {"where": "room = 'hall'"},
    "5 hits, without visits": {"visits": False},
}


def time_alone(encoder: Encoder, text: str) -> float:
    start = time.perf_counter()
    encoder.texts([text])
    return 1000 * (time.perf_counter() - start)


async def ask(client: Client, text: str, arguments: dict[str, Any]) -> tuple[float, list[int]]:
    """Returns the milliseconds until the client has the answer, and the hits."""
    start = time.perf_counter()
    result = await client.call_tool("recall", {"text": text} | arguments)
    milliseconds = 1000 * (time.perf_counter() - start)
    assert not result.is_error and "hint" not in result.structured_content, result.content
    hits = [hit["id"] for hit in result.structured_content["hits"]]
    assert len(hits) == arguments.get("limit", 5)
    return milliseconds, hits


async def measure(binary: Path, store: Path, encoder: Encoder, rounds: int) -> None:
    server = StdioServerParameters(command=str(binary), args=["mcp", str(store)], env=dict(os.environ))
    async with Client(server) as client:
        hits = {hit for text in QUESTIONS for hit in (await ask(client, text, {"limit": 10}))[1]}
        stores.add_thumbnails(binary, store, hits)

        # The two take turns, so that a change in the machine's load falls on both.
        alone, cases = [], {name: list[float]() for name in CASES}
        for text in rounds * QUESTIONS:
            alone.append(time_alone(encoder, text))
            for name, arguments in CASES.items():
                cases[name].append((await ask(client, text, arguments))[0])

    print(f"| Question | Median ms | 95th percentile | Times the encoder's median (target: under {RATIO_MAX}) |")
    print("| --- | ---: | ---: | ---: |")
    for name, times in ({"The text encoder alone": alone} | cases).items():
        median, slow = np.percentile(times, [50, 95])
        print(f"| {name} | {median:.1f} | {slow:.1f} | {median / np.median(alone):.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/dormouse")
    parser.add_argument("--model", default="google/siglip-base-patch16-224")
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--hertz", type=float, default=10, help="the frames a second of the made-up film")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--store", type=Path, help="keeps the store here, and uses it again")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        encoder, store = Encoder(args.model), args.store or Path(folder, "robot.mem")
        questions = np.array(encoder.texts(QUESTIONS))
        if not store.exists():
            vectors = stores.film(questions, args.memories, args.hertz)
            stores.make(args.binary, store, args.model, encoder.name, vectors, args.hertz)
        asyncio.run(measure(args.binary, store, encoder, args.rounds))


if __name__ == "__main__":
    main()
