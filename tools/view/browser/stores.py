"""Making and serving stores with the program that DORMOUSE names."""

import base64
import io
import json
import math
import os
import re
import struct
import subprocess
import wave
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

MARKUP = "<img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>&amp;"
PIXEL = base64.b64decode("R0lGODlhAQABAIAAAP8AAAAAACH5BAAAAAAALAAAAAABAAEAAAICRAEAOw==")
SCRIPTED_SVG = b"<svg xmlns='http://www.w3.org/2000/svg'><script>document.title='ran'</script></svg>"
SCAN = {"angle_min": -1.5, "angle_step": 0.5, "ranges": [1, 1.2, None, 2, 2, 1.5, 1]}
SCAN_TYPE = "application/vnd.dormouse.scan+json"

# The fixture `start`.
Start = Callable[..., str]


def run(*arguments: object, stdin: str = "") -> str:
    return subprocess.check_output([os.environ["DORMOUSE"], *map(str, arguments)], input=stdin, text=True)


@contextmanager
def serve(*arguments: object) -> Iterator[str]:
    command = [os.environ["DORMOUSE"], *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            assert server.stdout
            line = server.stdout.readline()
            url = re.search(r"http://\S+", line)
            assert url, line
            yield url.group()
        finally:
            server.terminate()


def lines(*arguments: object) -> list[dict[str, Any]]:
    return [json.loads(line) for line in run(*arguments, "--json").splitlines()]


def remember(store: Path, *memories: object) -> None:
    run("remember", store, stdin="\n".join(map(json.dumps, memories)))


def fill_album(store: Path) -> None:
    """Memories 1 to 6 have payloads, 7 is all markup, and 8 goes at the next NREM."""
    payloads = [
        ("image/gif", PIXEL),
        ("audio/wav", second_of_silence()),
        (SCAN_TYPE, json.dumps(SCAN).encode()),
        ("image/svg+xml", SCRIPTED_SVG),
        ("image/jpeg", SCRIPTED_SVG),
        (SCAN_TYPE, SCRIPTED_SVG),
    ]
    extras: list[dict[str, object]] = [
        *(with_payload(kind, data) for kind, data in payloads),
        {"note": MARKUP, "key": MARKUP, "source": MARKUP, "tags": [MARKUP]},
        {"score": 0.015},
    ]
    run("init", store, "--modality", "<b>sight:2:l2", "--max-size", "10MB")
    plain = [{"vectors": {"<b>sight": [at, at % 3]}, "time": 60 * at} for at in range(len(extras))]
    remember(store, *(memory | extra for memory, extra in zip(plain, extras, strict=True)))
    run("sleep", store, "--dreams", "0")


def fill_yard(store: Path) -> None:
    """Memories 1 to 25 lie on a grid of 5 by 5 metres, and 26 to 45 at the dock. 46 is a sound, and 47 a note."""
    run("init", store, "--modality", "visual:1:l2", "--modality", "audio:1:l2")
    grid = [{"place": [at % 5, at // 5], "orientation": math.pi / 2, "tags": ["lawn"]} for at in range(25)]
    parked = [{"place": [8, 2], "tags": ["dock"]}] * 20
    seen = [memory | {"vectors": {"visual": [at]}, "time": at} for at, memory in enumerate(grid + parked)]
    heard = {"vectors": {"audio": [1]}, "time": 45, "tags": ["bark"]}
    remember(store, *seen, heard, {"note": "the gate is open", "time": 46})


def short_days(store: Path, ticks: int) -> list[object]:
    """The arguments of a robot in a small room, whose days have so many ticks."""
    plan = store.with_suffix(".txt")
    plan.write_text("........\n" * 4 + "...c....\n")
    return ["run", store, "--sim", "--map", plan, "--no-learning", "--day", ticks]


def plain_picture(colour: tuple[int, int, int], side: int = 32) -> bytes:
    """A PNG of one colour."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header, rows = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0), (b"\0" + bytes(colour) * side) * side
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def with_payload(media_type: str, data: bytes) -> dict[str, object]:
    return {"payload": {"media_type": media_type, "base64": base64.b64encode(data).decode()}}


def second_of_silence() -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16_000))
    return file.getvalue()
