#!/usr/bin/env python3
"""Dormouse as the subject of powercut.py: `robot.py run BINARY` and `robot.py check BINARY`.

`run` lives a robot's life through the command line, and prints each thing that it is told is durable.
`check` works out from those lines what the store must hold. A memory's key says all that is needed:
the sleeps before it was made, its first score, and the seed of its vectors.

A second writer pins notes all the while, so that cuts fall where two processes' commits overlap.
"""

import hashlib
import json
import os
import random
import struct
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path
from typing import Any, NoReturn

WIDTHS = {"visual": 32, "audio": 4}
DECAY, FIRST_BOOST, DREAMS = 0.5, 0.05, 40
SCORES = (0.8, 9.8)  # No boost carries either over a night that it would not survive without.
LOST, TORN, UNOPENABLE = 3, 4, 5
NOTE = "note-"

ACTION, BINARY = sys.argv[1:]
FOLDER = Path(os.environ["DIR"])
STORE = FOLDER / "robot.mem"
INIT = ["init", STORE, *(f"--modality={name}:{width}:l2" for name, width in WIDTHS.items())]
SCRATCH = FOLDER.parent.parent  # The tester's own folder, which never loses power.
Memory = dict[str, Any]


def dormouse(*arguments: object) -> str:
    return subprocess.check_output([BINARY, *map(str, arguments)], text=True)


def say(*words: object) -> None:
    os.write(1, (" ".join(map(str, words)) + "\n").encode())


def vector(key: str, modality: str) -> list[int]:
    return list(hashlib.shake_128(f"{modality} {key}".encode()).digest(WIDTHS[modality]))


def new_keys(sleeps: int, count: int) -> list[str]:
    batch = random.randbytes(4).hex()
    return [f"{sleeps}:{random.choice(SCORES)}:{batch}-{row}" for row in range(count)]


def first_score(key: str) -> float:
    return float(key.split(":")[1])


def remember(sleeps: int) -> dict[str, str]:
    ids = {}
    pipe = subprocess.PIPE
    with subprocess.Popen([BINARY, "remember", STORE], stdin=pipe, stdout=pipe, text=True, bufsize=1) as child:
        assert child.stdin and child.stdout
        for key in new_keys(sleeps, random.randrange(3, 60)):
            vectors = {name: vector(key, name) for name in WIDTHS}
            line = {"key": key, "score": first_score(key), "vectors": vectors, "note": key * random.choice((1, 400))}
            print(json.dumps(line), file=child.stdin)
            ids[key] = str(int(child.stdout.readline()))
            say("kept", key)
    return ids


def load(sleeps: int) -> None:
    keys, width = new_keys(sleeps, random.choice((100, 1200))), WIDTHS["visual"]
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({len(keys)}, {width}), }}".ljust(117) + "\n"
    rows = b"".join(struct.pack(f"<{width}f", *vector(key, "visual")) for key in keys)
    (SCRATCH / "rows.npy").write_bytes(b"\x93NUMPY\1\0\x76\0" + header.encode() + rows)
    (SCRATCH / "rows.csv").write_text("key,score\n" + "".join(f"{key},{first_score(key)}\n" for key in keys))
    say("begin import")
    dormouse("import", STORE, SCRATCH / "rows.npy", "--modality", "visual", "--meta", SCRATCH / "rows.csv")
    say("kept", *keys)


def take_notes() -> NoReturn:
    pipe = subprocess.PIPE
    with subprocess.Popen([BINARY, "remember", STORE], stdin=pipe, stdout=pipe, text=True, bufsize=1) as child:
        assert child.stdin and child.stdout
        while True:
            key = NOTE + random.randbytes(6).hex()
            print(json.dumps({"key": key, "note": key, "pinned": True}), file=child.stdin)
            if not child.stdout.readline():
                os._exit(1)  # A thread's exception would go unnoticed.
            say("noted", key)


def run() -> NoReturn:
    say("begin", "recovery" if STORE.exists() else "creation")
    sleeps = json.loads(dormouse(*INIT, "--json"))["sleeps"]
    say("made")
    threading.Thread(target=take_notes, daemon=True).start()
    while True:
        match random.choice(("remember", "remember", "import", "sleep", "sleep", "compact")):
            case "remember":
                say("begin remember")
                ids = remember(sleeps)
                keys = random.sample(sorted(ids), 3)
                say("begin forget", *keys)
                dormouse("forget", STORE, *(ids[key] for key in keys))
                say("forgot", *keys)
            case "import":
                load(sleeps)
            case "sleep":
                sleeps += 1
                say("begin sleep", sleeps)
                night = json.loads(dormouse("sleep", STORE, "--decay", DECAY, "--dreams", DREAMS, "--json"))
                say("slept", sleeps, night["dreams"])
            case "compact":
                say("begin compact")
                dormouse("compact", STORE)


def require(holds: object, status: int, fault: str) -> None:
    if not holds:
        print(fault, file=sys.stderr)
        sys.exit(status)


def undreamt_score(key: str, sleeps: int) -> float:
    return first_score(key) - DECAY * (sleeps - int(key.split(":")[0]))


def export() -> tuple[int, list[Memory]]:
    dormouse("verify", STORE)
    dormouse("export", STORE, SCRATCH / "all.jsonl")
    header, *lines = map(json.loads, (SCRATCH / "all.jsonl").read_text().splitlines())
    return header["store"]["sleeps"], [line for line in lines if "id" in line]


def check_acknowledged(journal: list[list[str]], sleeps: int, facts: dict[str, Memory], dreams: list[Memory]) -> None:
    forgetting = [line[2:] for line in journal if line[:2] == ["begin", "forget"]]
    doubtful = {key for keys in forgetting for key in keys}
    for keys in forgetting:
        left = {key in facts for key in keys if undreamt_score(key, sleeps) > 0}
        require(len(left) < 2, TORN, f"only some of {keys} are forgotten")
    for word, *rest in journal:
        if word == "kept":
            lost = [key for key in rest if key not in facts and key not in doubtful and undreamt_score(key, sleeps) > 0]
            require(not lost, LOST, f"{lost[:3]} are lost")
        elif word == "forgot":
            require(facts.keys().isdisjoint(rest), LOST, f"some of {rest} are back")
        elif word == "slept":
            night, count = map(int, rest)
            found = sum(dream["night"] == night for dream in dreams)
            require(sleeps >= night and (found == count or sleeps > night + 1), LOST, f"night {night} is lost")


def check_whole(sleeps: int, facts: dict[str, Memory], dreams: list[Memory]) -> None:
    """Every score has had each night's decay, and the boosts of just the dreams that are there."""
    dreamt = Counter(source for dream in dreams for source in set(dream["sources"].values()))
    for key, fact in facts.items():
        right = all(values == vector(key, name) for name, values in fact["vectors"].items())
        require(right and fact["vectors"], TORN, f"{key} has a wrong vector")
        base = undreamt_score(key, sleeps)
        least = 2 * FIRST_BOOST * (1 - 0.5 ** dreamt[fact["id"]])
        # A dream fades in two nights, and its boost stays.
        most = least if sleeps - int(key.split(":")[0]) <= 2 else 2 * FIRST_BOOST
        require(base > 0 and least - 1e-4 < fact["score"] - base < most + 1e-4, TORN, f"{key} scores {fact['score']}")


def check() -> None:
    journal = [line.split() for line in Path(os.environ["ACKS"]).read_text().splitlines()]
    try:
        before = export() if ["made"] in journal else None
        dormouse(*INIT)
        sleeps, memories = export()
        require(before in (None, (sleeps, memories)), TORN, "a reader and the next writer found different things")
        facts = {memory["key"]: memory for memory in memories if "sources" not in memory}
        notes = {key: facts.pop(key)["note"] for key in list(facts) if key.startswith(NOTE)}
        for key in list(facts)[::1000]:
            values = ",".join(map(str, vector(key, "visual")))
            found = json.loads(dormouse("recall", STORE, "--modality=visual", "--vector", values, "--exact", "--json"))
            require(found["hits"][0]["key"] == key, LOST, f"{key} is not recalled")
    except subprocess.CalledProcessError:
        sys.exit(UNOPENABLE)
    dreams = [memory for memory in memories if "sources" in memory]
    check_acknowledged(journal, sleeps, facts, dreams)
    check_whole(sleeps, facts, dreams)
    lost = [line[1] for line in journal if line[0] == "noted" and notes.get(line[1]) != line[1]]
    require(not lost, LOST, f"the second writer's {lost[:3]} are lost")

    if "PHASES" in os.environ:
        _, phase, *rest = next((line for line in reversed(journal) if line[0] == "begin"), ["begin", "creation"])
        if phase == "sleep":
            phase = "REM" if any(dream["night"] == int(rest[0]) for dream in dreams) else "NREM"
        with open(os.environ["PHASES"], "a") as phases:
            print(phase, file=phases)


if __name__ == "__main__":
    {"run": run, "check": check}[ACTION]()
