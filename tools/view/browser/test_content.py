"""Whatever a store holds is shown, and none of it runs."""

from pathlib import Path
from urllib.parse import urljoin

import pytest
from playwright.sync_api import Page, expect
from stores import MARKUP, Start, fill_album, remember, run


def test_markup_stays_text(page: Page, album: str) -> None:
    page.goto(f"{album}#/memories?memory=7")
    expect(page.get_by_text("8 memories, by similarity in <b>sight.")).to_be_visible()
    expect(page.locator(".closeup").get_by_text(MARKUP, exact=True)).to_have_count(4)
    page.locator(".closeup .chip").click()
    expect(page.get_by_label("Tag")).to_have_value(MARKUP)
    expect(page.get_by_text("1 memory, by similarity")).to_be_visible()
    expect(page).to_have_title("album.mem · Dormouse")
    expect(page.locator("img[src=x], body script")).to_have_count(0)


def test_the_secret_is_in_the_address_and_nowhere_else(page: Page, album: str) -> None:
    page.goto(f"{album.removesuffix('/')}#/memories?memory=1")
    expect(page.locator("#closeup-title")).to_have_text("Memory #1")
    # Cookies would also go to other accounts' servers on other ports.
    assert page.context.cookies() == []
    assert page.request.get(urljoin(album, "/api/store")).status == 403


def test_a_picture_a_sound_and_a_scan_are_shown(page: Page, album: str) -> None:
    for memory, part, name, value in [(1, "figure img", "naturalWidth", 1), (2, "audio", "duration", 1)]:
        page.goto(f"{album}#/memories?memory={memory}")
        expect(page.locator(f".closeup {part}")).to_have_js_property(name, value)
    page.goto(f"{album}#/memories?memory=3")
    expect(page.locator(".closeup figure .beam")).to_be_visible()


def test_a_payload_that_could_run_is_a_download_and_one_of_the_wrong_type_is_called_broken(
    page: Page, album: str
) -> None:
    page.goto(f"{album}#/memories?memory=4")
    expect(page.get_by_text("Download its image/svg+xml")).to_be_visible()
    with page.expect_download():
        page.evaluate("location.href = 'api/payload?id=4'")
    for memory, kind in [(5, "picture"), (6, "scan")]:
        page.goto(f"{album}#/memories?memory={memory}")
        expect(page.locator("#closeup-title")).to_have_text(f"Memory #{memory}")
        expect(page.locator(".closeup figure .trace")).to_be_visible()
        expect(page.locator(".closeup figure")).to_have_text(f"Broken {kind}")
    expect(page).to_have_title("album.mem · Dormouse")


def test_forgetting_names_what_goes_tonight_and_the_budget(page: Page, album: str) -> None:
    page.goto(f"{album}#/forgetting")
    expect(page.get_by_text("of 10 MB")).to_be_visible()
    page.locator(".panel", has_text="What the next NREM removes").locator(".card").click()
    expect(page.locator("#closeup-title")).to_have_text("Memory #8")
    expect(page.locator(".closeup")).to_contain_text("goes tonight")
    page.goto(f"{album}#/forgetting?memory=99")
    expect(page.get_by_text("Not remembered")).to_be_visible()


def test_forgetting_counts_merges_and_says_why_a_budget_would_take_a_memory(
    page: Page, store: Path, start: Start
) -> None:
    run("init", store, "--modality", "v:1:l2", "--max-size", "1MB", "--merge-within", "v=0.5")
    remember(store, *({"vectors": {"v": [value]}} for value in (0, 0.1, 10)))
    url = start("view", store)
    page.goto(f"{url}#/forgetting")
    expect(page.locator(".panel", has_text="Merged tonight")).to_contain_text("into 1 other")
    cards = page.locator(".panel", has_text="What a full budget removes first").locator(".card:first-child")
    expect(cards).to_contain_text(["#2 stands in for it", "the lowest score", "the lowest score"])
    expect(page.locator(".listing .card")).to_contain_text(["merges into #"])
    expect(page.locator(".panel", has_text="Next in line").locator(".card")).to_contain_text(["at most"] * 2)
    page.locator(".listing .card").click()
    expect(page.locator(".closeup")).to_contain_text("A merge or the budget may remove it first, even tonight.")
    run("sleep", store)
    expect(page.locator(".closeup .blank")).to_contain_text("merged into another")
    page.get_by_role("link", name="Memories").click()
    page.locator(".card", has_text="seen 2 times").click()
    expect(page.locator(".closeup dl")).to_contain_text("Seen2 timesFirst seen")


def test_the_time_can_be_typed(page: Page, album: str) -> None:
    page.goto(album)
    expect(page.get_by_label("Until")).to_have_value("1970-01-01T00:07:00Z")
    page.get_by_label("From").fill("1970-01-01T00:05")
    page.keyboard.press("Enter")
    expect(page.get_by_text("3 memories, by similarity")).to_be_visible()


def test_the_theme_follows_the_system_and_a_choice_outlives_a_reload(page: Page, album: str) -> None:
    day, night = "rgb(246, 243, 237)", "rgb(15, 16, 32)"
    page.emulate_media(color_scheme="dark")
    page.goto(album)
    expect(page.locator("body")).to_have_css("background-color", night)
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", day)


def test_an_empty_store_says_what_to_do_and_fills_by_itself(page: Page, store: Path, start: Start) -> None:
    run("init", store, "--modality", "visual:2:l2")
    url = start("view", store)
    page.goto(url)
    for tab, advice in [
        ("Dreams", f"dormouse sleep {store}"),
        ("Forgetting", "nothing to forget"),
        ("Live", f"dormouse run {store} --sim --view"),
        ("Memories", f"dormouse import {store}"),
    ]:
        page.get_by_role("link", name=tab).click()
        expect(page.get_by_text(advice)).to_be_visible()
    remember(store, {"vectors": {"visual": [1, 2]}, "place": [3, 4]})
    expect(page.get_by_text("1 memory, by place")).to_be_visible()
    page.get_by_role("application").click()
    expect(page.locator("#closeup-title")).to_have_text("Memory #1")


def test_a_close_up_follows_its_memory_until_it_is_forgotten(page: Page, store: Path, start: Start) -> None:
    fill_album(store)
    url = start("view", store)
    page.goto(f"{url}#/memories?memory=1")
    expect(page.locator(".closeup .figures")).to_contain_text("99")
    run("pin", store, 1)
    expect(page.locator(".closeup .figures")).to_contain_text("pinned")
    run("forget", store, 1)
    expect(page.get_by_text("Not remembered")).to_be_visible()


def test_under_the_dot_product_the_nearest_show_their_products(page: Page, tmp_path: Path, start: Start) -> None:
    store, rows = tmp_path / "words.mem", tmp_path / "rows.jsonl"
    rows.write_text("".join(f'{{"vectors":{{"words":[{value}]}}}}\n' for value in (1, 0, 3, -2)))
    run("init", store, "--modality", "words:1:dot")
    run("import", store, rows)
    url = start("view", store)
    page.goto(f"{url}#/memories?memory=1")
    expect(page.locator(".nearest .card")).to_contain_text(["product 3", "product 0", "product −2"])


def test_a_new_store_in_the_same_place_takes_the_page_over(page: Page, tmp_path: Path, start: Start) -> None:
    store, other = tmp_path / "album.mem", tmp_path / "other.mem"
    fill_album(store)
    run("init", other, "--modality", "audio:1:l2")
    url = start("view", store)
    page.goto(f"{url}#/memories?memory=1&modality=<b>sight")
    expect(page.locator(".nearest .card")).to_have_count(4)
    page.wait_for_load_state("networkidle")
    store.rename(tmp_path / "old.mem")
    other.rename(store)
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()
    expect(page.locator(".closeup")).to_have_count(0)


@pytest.mark.failing_requests
def test_frames_fields_conditions_and_updates(page: Page, store: Path, start: Start) -> None:
    run("init", store, "--modality", "visual:1:l2")
    cup = {"key": "cup", "place": [1, 2], "frame": "floor1", "orientation": 1.5708, "fields": {MARKUP: MARKUP}}
    hall = {"vectors": {"visual": [1]}, "place": [3, 4], "frame": "floor1", "fields": {"room": "hall"}}
    remember(store, cup, hall, {"place": [9, 9]})
    url = start("view", store)
    page.goto(f"{url}#/memories?memory=1&layout=dropped")
    expect(page.get_by_text("2 of 3 memories, by place in floor1.")).to_be_visible()
    expect(page.locator(".card[data-id='1']")).to_contain_text("90° · floor1 · <img")
    expect(page.locator(".closeup").get_by_text(MARKUP, exact=True)).to_have_count(2)
    remember(store, {"key": "cup", "fields": {"room": "pantry"}})
    expect(page.locator(".closeup")).to_contain_text("pantry")

    page.get_by_label("Frame").select_option(label="No frame")
    expect(page.get_by_text("1 memory, by place without a frame.")).to_be_visible()
    page.get_by_text("Clear filters").click()
    page.get_by_label("Where").fill("room = 'hall'")
    page.keyboard.press("Enter")
    expect(page.get_by_text("1 memory, by place in floor1.")).to_be_visible()
    page.goto(f"{url}#/memories?where=score > 0 and rom = 'hall'")
    expect(page.locator(".mistake")).to_contain_text("at character 15")
