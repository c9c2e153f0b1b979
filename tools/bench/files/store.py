"""A store that is driven through the command line."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any


class Store:
    """A store into which some files are imported, with default options."""

    def __init__(self, program: Path, path: Path, *arguments: str | Path) -> None:
        self.program, self.path = program, path
        self.run("import", *arguments)
        self.memories = self.run("list")
        self.rows = {memory["id"]: row for row, memory in enumerate(self.memories)}

    def run(self, command: str, *arguments: str | Path) -> list[Any]:
        argv = [self.program, command, self.path, *arguments, "--json"]
        done = subprocess.run(argv, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def nearest(self, queries: Path, k: int) -> list[list[int]]:
        """For each query, the rows of its hits."""
        answers = self.run("recall", "--file", queries, "-k", str(k))
        return [[self.rows[hit["id"]] for hit in answer["hits"]] for answer in answers]
