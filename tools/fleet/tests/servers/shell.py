"""The command line, as a user runs it."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

PROGRAM = os.environ["DORMOUSE"]


class Shell:
    """Runs commands in a folder that is also its home, with no variables but the given ones."""

    def __init__(self, folder: Path, variables: dict[str, str] | None = None) -> None:
        self.folder, self.variables = folder, {"HOME": str(folder)} | (variables or {})

    def start(self, *arguments: object, **variables: str) -> subprocess.Popen[str]:
        pipe, command = subprocess.PIPE, [PROGRAM, "--json", *map(str, arguments)]
        variables = self.variables | variables
        return subprocess.Popen(
            command, cwd=self.folder, env=variables, stdin=pipe, stdout=pipe, stderr=pipe, text=True
        )

    def run(self, *arguments: object, **variables: str) -> Any:
        """Returns the last line that it prints."""
        return (finish(self.start(*arguments, **variables)) or [None])[-1]

    def fails(self, *arguments: object, **variables: str) -> str:
        return failure(self.start(*arguments, **variables))

    def make(self, store: str, memories: list[dict[str, Any]], *modalities: str) -> None:
        self.run("init", store, *(f"--modality={modality}" for modality in modalities or ["visual:2:l2"]))
        self.remember(store, memories)

    def remember(self, store: str, memories: list[dict[str, Any]]) -> None:
        finish(self.start("remember", store), "".join(json.dumps(memory) + "\n" for memory in memories))

    def contents(self, store: str) -> list[str]:
        self.run("export", store, "contents.jsonl")
        *lines, _ = (self.folder / "contents.jsonl").read_text().split("\n")[:-1]
        return [line for line in lines if "dormouse.fleet.origin" not in line]

    def assert_restores(self, store: str, url: str, robot: str) -> None:
        new = f"new-{len(list(self.folder.iterdir()))}.mem"
        self.run("sync", "pull", new, url, "--robot", robot)
        assert self.contents(new) == self.contents(store), f"{new} differs from {store}"


def finish(process: subprocess.Popen[str], given: str = "") -> list[Any]:
    output, messages = process.communicate(given, timeout=300)
    assert process.returncode == 0 and "warning" not in messages, messages
    return [json.loads(line) for line in output.splitlines()]


def failure(process: subprocess.Popen[str]) -> str:
    output, messages = process.communicate(timeout=300)
    assert process.returncode == 1 and not output, messages
    return messages


def seen(value: float, **fields: Any) -> dict[str, Any]:
    return {"vectors": {"visual": [value, 1]}} | fields
