#!/usr/bin/env python3
"""Time the page in Chromium on large stores: its first view, and the answer to each kind of click.

Needs Chromium on the PATH, and the packages in requirements.txt.
"""

import argparse
import shutil
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import stores
from playwright.sync_api import Page, sync_playwright

ROOT = Path(__file__).resolve().parents[3]
FIRST_VIEW, INDEXES = "First view, from starting the command", "Nearest memories ready, from the same start"
FIRST_SEARCH = "The first search of notes and tags"
TARGETS_MS = {FIRST_VIEW: 1000, INDEXES: None, FIRST_SEARCH: None}
CLICK_MS_MAX = 200
# Notes when the user last acted, and when the frame after the last answer was done.
STOPWATCH = """
const now = () => performance.timeOrigin + performance.now();
const watch = (window.watch = { acted: 0, drawn: 0, pending: 0, now });
for (const type of ["pointerup", "keydown", "change"]) addEventListener(type, () => (watch.acted = now()), true);
const plainFetch = fetch;
window.fetch = async (url, options) => {
  if (url.startsWith("api/store")) return plainFetch(url, options);
  watch.pending++;
  const response = await plainFetch(url, options);
  if (!response.ok) throw (watch.pending = new Error(url));
  const answer = await response.json();
  setTimeout(() => requestAnimationFrame(() => setTimeout(() => ((watch.drawn = now()), watch.pending--))));
  return { ok: true, json: () => answer };
};
"""


def drawn(page: Page) -> float:
    """Waits until the page is at rest, and returns when it last drew, in Unix milliseconds."""
    at_rest = "() => watch.pending === 0 && watch.drawn > watch.acted && watch.now() > watch.drawn + 170"
    page.wait_for_function(at_rest, polling=60)
    return float(page.evaluate("watch.drawn"))


def visit(page: Page, binary: Path, store: Path) -> dict[str, float]:
    started = 1000 * time.time()
    command = [str(binary), "view", str(store), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().strip()
            page.goto(url)
            times = {FIRST_VIEW: drawn(page) - started}
            while page.request.get(f"{url}api/nearest?id=1").json() is None:
                time.sleep(0.05)
            times[INDEXES] = 1000 * time.time() - started
            for name, act in clicks(page).items():
                act()
                times[name] = drawn(page) - page.evaluate("watch.acted")
            return times
        finally:
            page.goto("about:blank")
            server.terminate()


def clicks(page: Page) -> dict[str, Callable[[], object]]:
    return {
        "A memory, with its nearest": page.locator(".memories .card").first.click,
        "One of those": page.locator(".nearest .card").first.click,
        "Zoom in": page.get_by_label("Zoom in").click,
        "Filter by modality": lambda: page.get_by_label("Modality").select_option("visual"),
        "A bar of the timeline": page.locator(".timeline").click,
        "Dreams": page.get_by_role("link", name="Dreams").click,
        "Forgetting": page.get_by_role("link", name="Forgetting").click,
        "Back to all memories": page.get_by_role("link", name="Memories").click,
        "Opening a dot": lambda: open_dot(page),
        "A condition": lambda: type_into(page, "Where", "score > 2"),
        FIRST_SEARCH: lambda: type_into(page, "Search", "garden"),
        "A later search of notes and tags": lambda: type_into(page, "Search", "hall"),
    }


def open_dot(page: Page) -> None:
    for key in ["ArrowLeft", "Enter"]:
        page.get_by_role("application").press(key)


def type_into(page: Page, label: str, text: str) -> None:
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/dormouse")
    parser.add_argument("--work", type=Path, default=ROOT / "target/bench/view", help="keeps the stores")
    parser.add_argument("--memories", type=int, default=1_000_000)
    parser.add_argument("--width", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    args.work.mkdir(parents=True, exist_ok=True)
    paths = {kind: args.work / f"{kind}-{args.memories}-{args.width}.mem" for kind in ["places", "similarity"]}
    for kind, path in paths.items():
        if not path.exists():
            stores.make(args.binary, path, args.memories, args.width, with_places=kind == "places")

    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.add_init_script(STOPWATCH)
        for kind, path in args.rounds * list(paths.items()):
            for name, milliseconds in visit(page, args.binary, path).items():
                times[name][kind].append(milliseconds)

    print("| Milliseconds: median (worst) | By places | By similarity | Target |\n| --- | ---: | ---: | ---: |")
    for name, kinds in times.items():
        cells = [f"{statistics.median(each):,.0f} ({max(each):,.0f})" for each in kinds.values()]
        target = TARGETS_MS.get(name, CLICK_MS_MAX)
        print(f"| {name} | {' | '.join(cells)} | {f'{target:,}' if target else ''} |")


if __name__ == "__main__":
    main()
