"""Making and serving stores with the program that DORMOUSE names."""

import base64
import io
import json
import os
import re
import subprocess
import wave
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MARKUP = "<img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>&amp;"
PIXEL = base64.b64decode("R0lGODlhAQABAIAAAP8AAAAAACH5BAAAAAAALAAAAAABAAEAAAICRAEAOw==")
SCRIPTED_SVG = b"<svg xmlns='http://www.w3.org/2000/svg'><script>document.title='ran'</script></svg>"
SCAN = {"angle_min": -1.5, "angle_step": 0.5, "ranges": [1, 1.2, None, 2, 2, 1.5, 1]}
SCAN_TYPE = "application/vnd.dormouse.scan+json"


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


def with_payload(media_type: str, data: bytes) -> dict[str, object]:
    return {"payload": {"media_type": media_type, "base64": base64.b64encode(data).decode()}}


def second_of_silence() -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16_000))
    return file.getvalue()
