"""Asking in words, by a condition, and by a picture."""

import math
import os
from itertools import combinations
from pathlib import Path

import pytest
from looking import middle
from playwright.sync_api import Page, expect
from stores import MARKUP, Start, plain_picture, run

COLOURS = {"red": (220, 20, 20), "green": (20, 200, 20), "blue": (20, 20, 220)}
SIGLIP = "google/siglip-base-patch16-224"
DROP = """(bytes) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], "cue.png"));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def fill_gallery(store: Path, *options: str) -> None:
    """Memories 1 to 3 are red, green and blue, and lie a minute and a metre apart."""
    for at, (name, colour) in enumerate(COLOURS.items()):
        (store.parent / f"{at}-{name}.png").write_bytes(plain_picture(colour))
    meta = store.parent / "meta.csv"
    meta.write_text("time,x,y,room\n" + "".join(f"{60 * at},{at},0,{name}\n" for at, name in enumerate(COLOURS)))
    run("import", store, *sorted(store.parent.glob("*.png")), "--meta", meta, *options)


def test_words_find_notes_and_tags_and_the_page_says_what_was_not_searched(page: Page, yard: str) -> None:
    page.goto(yard)
    page.get_by_label("Search").fill(f"gates {MARKUP}")
    page.keyboard.press("Enter")
    expect(page.locator(".found .card")).to_contain_text(["the gate is open"])
    expect(page.locator(".listing h2")).to_contain_text(MARKUP)
    expect(page.get_by_text("Only notes and tags were searched")).to_be_visible()
    page.goto(f"{yard}#/memories?text=lawn&where=id = 7")
    page.locator(".map .badge").click()
    expect(page.locator("#closeup-title")).to_have_text("Memory #7")


@pytest.mark.failing_requests
def test_a_dropped_picture_is_found_in_the_list_and_on_the_map(page: Page, store: Path, start: Start) -> None:
    fill_gallery(store)
    page.goto(f"{start('view', store)}#/forgetting")
    expect(page.get_by_text("Outlook")).to_be_visible()
    page.evaluate(DROP, list(plain_picture((30, 190, 40))))
    best = page.locator(".found .card").first
    expect(best).to_have_attribute("data-id", "2")
    expect(best.locator("img")).to_have_js_property("complete", True)
    expect(page.locator(".map .badge:visible")).to_have_count(3)

    page.reload()
    expect(page.get_by_alt_text("Your picture")).to_have_js_property("naturalWidth", 32)
    page.get_by_label("Where", exact=True).fill("room = 'blue'")
    page.keyboard.press("Enter")
    expect(best).to_have_attribute("data-id", "3")

    for content, cause in [(b"no picture", "it is not a JPEG"), (bytes(16_000_001), "the limit is 16 MB")]:
        page.get_by_label("By picture").set_input_files({"name": "a.png", "mimeType": "image/png", "buffer": content})
        expect(page.locator(".notice")).to_contain_text(cause)
    page.get_by_text("Clear filters").click()
    expect(page.locator(".notice")).to_be_empty()


def test_a_search_tells_of_further_notes_and_each_hit_at_one_place_has_its_badge(page: Page, yard: str) -> None:
    page.goto(f"{yard}#/memories?text=dock")
    expect(page.get_by_text("The best 12 of 20.")).to_be_visible()
    page.locator(".badge").get_by_text("12").click()
    expect(page.locator("#closeup-title")).to_have_text("Memory #34")
    expect(page.locator(".pin")).to_be_visible()
    markers = [middle(marker) for marker in page.locator(".badge, .pin").all()]
    assert len(markers) == 13
    assert min(math.dist(*pair) for pair in combinations(markers, 2)) > 24


@pytest.mark.failing_requests
def test_a_hit_has_its_own_time_and_a_lost_thumbnail_is_asked_for_again(page: Page, store: Path, start: Start) -> None:
    for at, colour in enumerate([(200, 20, 20), (210, 21, 80), (200, 22, 20)]):
        (store.parent / f"{at}.png").write_bytes(plain_picture(colour))
    meta = store.parent / "meta.csv"
    meta.write_text("time,x,y\n0,0,0\n1,0,0\n2,0,0\n")
    run("import", store, *sorted(store.parent.glob("*.png")), "--meta", meta)
    page.route("**/api/thumbnail?*", lambda route: route.abort(), times=1)
    page.goto(start("view", store))
    page.get_by_label("By picture").set_input_files(store.parent / "1.png")
    expect(page.locator(".found .remark")).to_have_text("1 Jan 1970, 00:00:01 UTC, in a visit of 2 s")
    expect(page.get_by_alt_text("Your picture")).to_be_visible()


def test_a_newer_search_calls_off_the_upload_of_a_picture(page: Page, store: Path, start: Start) -> None:
    fill_gallery(store)
    page.route("**/api/picture?*", lambda _: None)
    page.goto(start("view", store))
    with page.expect_request("**/api/picture?*"):
        page.get_by_label("By picture").set_input_files(store.parent / "0-red.png")
    page.get_by_label("Search").fill("mug")
    with page.expect_event("requestfailed", lambda request: "api/picture" in request.url):
        page.keyboard.press("Enter")
    expect(page.locator(".listing h2")).to_have_text("Results for “mug”")
    expect(page.locator(".notice")).to_be_empty()


def test_a_picture_dropped_on_an_empty_store_is_answered(page: Page, store: Path, start: Start) -> None:
    run("init", store)
    page.goto(start("view", store))
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()
    page.evaluate(DROP, list(plain_picture(COLOURS["red"])))
    expect(page.get_by_text("there is no memory to search yet")).to_be_visible()


@pytest.mark.skipif("DORMOUSE_SIGLIP" not in os.environ, reason="it needs the feature pretrained, and 800 MB of model")
def test_words_find_pictures_where_the_store_has_a_text_encoder(page: Page, store: Path, start: Start) -> None:
    fill_gallery(store, "--encoder", SIGLIP)
    page.goto(start("view", store))
    for memory, name in enumerate(COLOURS, 1):
        page.get_by_label("Search").fill(f"a plain {name} wall")
        page.keyboard.press("Enter")
        expect(page.locator(".found .card").first).to_have_attribute("data-id", str(memory), timeout=120_000)
