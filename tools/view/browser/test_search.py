"""Asking in words, by a condition, and by a picture."""

import os
from pathlib import Path

import pytest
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


@pytest.mark.skipif("DORMOUSE_SIGLIP" not in os.environ, reason="it needs the feature pretrained, and 800 MB of model")
def test_words_find_pictures_where_the_store_has_a_text_encoder(page: Page, store: Path, start: Start) -> None:
    fill_gallery(store, "--encoder", SIGLIP)
    page.goto(start("view", store))
    for memory, name in enumerate(COLOURS, 1):
        page.get_by_label("Search").fill(f"a plain {name} wall")
        page.keyboard.press("Enter")
        expect(page.locator(".found .card").first).to_have_attribute("data-id", str(memory), timeout=120_000)
