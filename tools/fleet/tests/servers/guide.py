"""The code of docs/fleet.md, a fleet to run it on, and the answers worked out without SQL."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from shell import Shell

PAGE = (Path(__file__).parents[4] / "docs/fleet.md").read_text()
BLOCKS = dict(re.findall(r"^```\w+ ([\w-]+)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))
ROBOTS = ["rover", "007", "O'Neil 1/2%"]

Rows = Iterable[Sequence[Any]]


class Fleet:
    """Robots that live, sleep, forget and push, over three days."""

    def __init__(self, shell: Shell, *urls: str) -> None:
        self.memories: list[dict[str, Any]] = []
        for number, robot in enumerate(ROBOTS):
            store = f"{number}.mem"
            shell.run("run", store, "--sim", "--ticks", 600, "--seed", number)
            self.push(shell, store, robot, urls)
            for day in range(2):
                shell.run("sleep", store, "--dreams", 2, "--decay", 0.25)
                shell.remember(store, [{"key": "door", "vectors": {"emotion": [day, 1, 1, 1]}, "place": [9, 9]}])
                for offset, command in enumerate(["forget", "reinforce", "pin"]):
                    shell.run(command, store, 2 + 3 * day + offset)
                # The files from before a whole push stay, as they do for a moment in any case.
                whole = ["--whole", "--keep-history"] * (number == 1 and day == 0)
                self.push(shell, store, robot, urls, *whole, *["--keep-history"] * (not whole))
            shell.run("sleep", store, "--dreams", 0)
            self.push(shell, store, robot, urls, "--keep-history")
            lines = map(json.loads, shell.contents(store))
            self.memories += [line | {"robot": robot} for line in lines if "id" in line]
        self.facts = [memory for memory in self.memories if not memory.get("sources")]

    def push(self, shell: Shell, store: str, robot: str, urls: Iterable[str], *options: str) -> None:
        for url in urls:
            shell.run("sync", "push", store, url, "--robot", robot, *options)

    def check_standings(self, rows: Rows) -> None:
        """Takes each memory's robot, id, score and pin."""
        expected = [(memory["robot"], memory["id"], memory["score"], memory["pinned"]) for memory in self.memories]
        assert sorted(map(tuple, rows)) == sorted(expected)

    def distance(self, memory: dict[str, Any]) -> float:
        wanted, view = self.facts[0]["vectors"]["visual"], memory["vectors"].get("visual")
        if not view:
            return math.inf
        return 1 - sum(a * b for a, b in zip(wanted, view, strict=True)) / math.hypot(*wanted) / math.hypot(*view)

    def check_similar(self, rows: Rows) -> None:
        found = {robot: distance for robot, distance in rows}
        for robot in ROBOTS:
            nearest = min(self.distance(memory) for memory in self.facts if memory["robot"] == robot)
            assert abs(found[robot] - nearest) < 1e-5

    def check_collisions(self, rows: Rows) -> None:
        bad = [memory for memory in self.facts if (memory.get("fields") or {}).get("outcome", 0) < -1]
        cells = Counter((math.floor(memory["place"][0]), math.floor(memory["place"][1])) for memory in bad)
        expected = sorted(((*cell, count) for cell, count in cells.items()), key=lambda row: (-row[2], row))
        assert expected and [tuple(row)[:3] for row in rows] == expected[:10]
