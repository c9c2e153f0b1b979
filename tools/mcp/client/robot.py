"""A store that the tests fill through the command line, and an agent's connection to it."""

import json
import os
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters

DORMOUSE = os.environ["DORMOUSE"]


@dataclass
class Agent:
    client: Client

    async def ask(self, tool: str, **arguments: Any) -> Any:
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        assert result.content[0].type == "text"
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    async def hits(self, **arguments: Any) -> list[int]:
        return [hit["id"] for hit in (await self.ask("recall", **arguments))["hits"]]

    async def refusal(self, tool: str, **arguments: Any) -> str:
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error and result.content[0].type == "text", result.content
        return str(result.content[0].text)


@dataclass
class Robot:
    store: Path

    def attempt(self, command: str, *arguments: object, stdin: str = "") -> subprocess.CompletedProcess[str]:
        line = [DORMOUSE, command, str(self.store), "--json", *map(str, arguments)]
        return subprocess.run(line, input=stdin, capture_output=True, text=True, timeout=60)

    def run(self, command: str, *arguments: object, stdin: str = "") -> list[Any]:
        done = self.attempt(command, *arguments, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def remember(self, *memories: dict[str, Any]) -> None:
        if not self.store.exists():
            self.run("init", "--modality", "visual:2:cosine")
        self.run("remember", stdin="\n".join(map(json.dumps, memories)))

    def files(self) -> dict[Path, tuple[int, bytes]]:
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in self.store.rglob("*") if path.is_file()}

    @asynccontextmanager
    async def agent(self, *options: str, mode: Any = "auto") -> AsyncIterator[Agent]:
        server = StdioServerParameters(command=DORMOUSE, args=["mcp", str(self.store), *options])
        async with Client(server, mode=mode, read_timeout_seconds=60) as client:
            yield Agent(client)
