"""Kills an import with a pretrained model, and checks what it kept and what a second run adds.

Usage: interrupted.py DORMOUSE FOLDER MODEL
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from recordings import Messages
from scenes import scene
from store import Store

PHOTOS = 60


def main(program: Path, work: Path, model: str) -> None:
    folder, path = work / "photos", work / "interrupted.mem"
    folder.mkdir()
    for seed in range(2 * PHOTOS):
        scene(seed).resize((320, 240)).save((folder if seed < PHOTOS else work) / f"{seed}.jpg")
    messages = Messages("sqlite3-none")
    frames = [work / f"{seed}.jpg" for seed in range(PHOTOS, 2 * PHOTOS)]
    messages.write(folder / "film", messages.film(frames, is_raw=False))
    (folder / "0-damaged.jpg").write_bytes(b"\xff\xd8")

    # A file that is named twice goes in once, and must not shift the vectors of the others.
    arguments: list[str | Path] = [folder / "1.jpg", folder, "--encoder", model, "--skip-bad"]
    one_thread = os.environ | {"RAYON_NUM_THREADS": "1"}
    with subprocess.Popen([program, "import", path, *arguments], env=one_thread) as first:
        listing = [str(program), "list", str(path), "--json", "--limit", "1"]
        while not subprocess.run(listing, capture_output=True, check=False).stdout:
            assert first.poll() is None, "the import ended without a commit on its way"
            time.sleep(0.02)
        first.kill()
    kept = subprocess.run(listing[:-2], capture_output=True, check=True).stdout.count(b"\n")
    assert 0 < kept < 2 * PHOTOS, kept

    store = Store(program, path, *arguments)
    assert len(store.memories) == 2 * PHOTOS
    for query, source in (folder / "59.jpg", "photos/59.jpg"), (frames[-1], store.memories[-1]["source"]):
        hit = store.run("recall", "--file", query)[0]["hits"][0]
        assert hit["distance"] < 1e-4 and hit["source"] == source, hit
    assert hit["id"] == store.memories[-1]["id"] and hit["place"], hit
    print(f"a killed import kept {kept} of {2 * PHOTOS} pictures")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
