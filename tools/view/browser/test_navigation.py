"""Every memory can be reached, by mouse, keyboard and finger."""

import re
from pathlib import Path

import pytest
from looking import middle, shown, width_of, zoom_of
from playwright.sync_api import Page, expect
from stores import Start, remember, run


def listed(page: Page) -> list[int]:
    return [int(card.get_attribute("data-id") or 0) for card in page.locator(".listing .card").all()]


def test_the_memories_in_one_dot_and_those_that_are_not_on_the_map_can_be_listed(page: Page, yard: str) -> None:
    page.goto(f"{yard}#/memories?tag=dock")
    expect(page.locator(".listing .card")).to_have_count(18)
    page.get_by_role("application").click()
    expect(page.get_by_role("heading", name="20 memories in this dot")).to_be_focused()
    first = listed(page)
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_text("Page 2 of 2")).to_be_visible()
    assert sorted(first + listed(page)) == list(range(26, 46))

    page.get_by_text("Clear filters").click()
    page.get_by_text("List the rest").click()
    expect(page.get_by_text("2 memories not on this map")).to_be_visible()
    assert listed(page) == [47, 46]


def test_a_dot_whose_memory_is_out_of_sight_says_so_and_leads_back(page: Page, yard: str) -> None:
    page.goto(f"{yard}#/memories?dot=45&page=1&box=0,0,4,4")
    expect(page.locator(".listing h2")).to_have_text("This dot is no longer in sight")
    assert listed(page) == []
    page.get_by_role("link", name="Back").click()
    expect(page.get_by_text("Page 1 of 2")).to_be_visible()


def test_the_keyboard_keeps_its_dot_through_any_zoom_and_pans_and_back_undoes_each(page: Page, yard: str) -> None:
    page.goto(yard)
    assert shown(page) == 47
    canvas, addresses = page.get_by_role("application"), [page.url]
    for key in ["ArrowLeft", "ArrowLeft", "ArrowDown"]:
        canvas.press(key)
    chosen = page.locator(".tip b").inner_text()
    # Far enough out that all the lawn is one dot.
    for key in [*"------", *"+++++++", "Shift+ArrowRight"]:
        with page.expect_response(re.compile("api/map")):
            canvas.press(key)
        shown(page)
        expect(page.locator(".tip b")).to_have_text(chosen)
        addresses.append(page.url)
    assert zoom_of(addresses[-1])[0] - zoom_of(addresses[-2])[0] == pytest.approx(width_of(page.url) / 4)
    for address in reversed(addresses[:-1]):
        page.go_back()
        expect(page).to_have_url(address)


def test_a_pinch_zooms_and_is_one_step_and_a_tap_opens_a_dot(page: Page, yard: str) -> None:
    page.set_viewport_size({"width": 390, "height": 900})
    page.goto(f"{yard}#/memories?tag=lawn")
    assert shown(page) == 25
    (x, y), unzoomed = middle(page.get_by_role("application")), page.url
    screen = page.context.new_cdp_session(page)

    def pinch(gaps: range) -> float:
        before = page.url
        for gap in gaps:
            fingers = [{"x": x, "y": y + side * gap, "id": side + 1} for side in (-1, 1)]
            kind = "touchStart" if gap == gaps[0] else "touchMove"
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        page.wait_for_timeout(400)
        expect(page).not_to_have_url(before)
        return width_of(page.url)

    assert pinch(range(40, 81, 10)) / pinch(range(30, 91, 10)) == pytest.approx(3, rel=0.02)
    page.go_back()
    page.go_back()
    expect(page).to_have_url(unzoomed)
    shown(page)
    page.touchscreen.tap(x, y)
    expect(page.locator("#closeup-title")).to_have_text("Memory #13")


def test_clearing_a_filter_undoes_the_layout_that_it_caused_and_the_zoom(page: Page, yard: str) -> None:
    page.goto(yard)
    page.get_by_label("Modality").select_option("audio")
    expect(page.get_by_text("1 memory, by similarity in audio")).to_be_visible()
    expect(page.get_by_label("Layout")).to_have_value("audio")
    page.get_by_label("Zoom in").click()
    expect(page.locator(".map.is-zoomed")).to_be_visible()
    expect(page).to_have_url(re.compile("box="))
    page.get_by_text("Clear filters").click()
    expect(page.get_by_text("45 of 47 memories, by place")).to_be_visible()
    expect(page.locator(".map.is-zoomed")).to_have_count(0)


def test_the_journal_stays_on_its_night_when_another_comes_and_its_next_page_starts_at_the_top(
    page: Page, store: Path, start: Start
) -> None:
    run("init", store, "--modality", "v:1:l2")
    remember(store, {"vectors": {"v": [1]}})
    run("sleep", store, "--dreams", 20)
    page.goto(f"{start('view', store)}#/dreams")
    expect(page.get_by_role("heading", name="Night 1")).to_be_visible()
    run("sleep", store, "--dreams", 1)
    expect(page.get_by_role("link", name="Night 2")).to_be_visible()
    expect(page.get_by_role("heading", name="Night 1")).to_be_visible()
    page.get_by_text("Later").click()
    expect(page.get_by_text("Dream #10")).to_be_in_viewport()


def test_on_a_tablet_the_close_up_leaves_its_dot_and_heading_in_sight(page: Page, yard: str) -> None:
    page.set_viewport_size({"width": 820, "height": 700})
    page.goto(f"{yard}#/memories?memory=25")
    pin = page.locator(".pin.has-heading")
    expect(pin).to_be_in_viewport()
    expect(pin).to_have_css("--heading", re.compile("^1.5707"))
    is_bare = "([x, y]) => document.elementFromPoint(x, y).matches('canvas')"
    assert page.evaluate(is_bare, middle(pin))
    page.goto(f"{yard}#/memories?memory=26")
    expect(page.locator("#closeup-title")).to_have_text("Memory #26")
    assert page.evaluate(is_bare, middle(page.locator(".pin")))


def test_a_dot_points_the_way_that_its_camera_looked(page: Page, store: Path, start: Start) -> None:
    run("init", store)
    # A camera's optical frame that looks along y. The yaw of this orientation is 0.
    remember(store, {"place": [0, 0], "orientation": [-0.7071068, 0, 0, 0.7071068]})
    page.goto(start("view", store))
    expect(page.locator(".card .facts")).to_have_text("90°")
    is_painted = """(canvas, offsets) => offsets.map(([x, y]) => {
        const pixel = canvas.getContext("2d").getImageData(canvas.width / 2 + x, canvas.height / 2 + y, 1, 1);
        return pixel.data[2] - pixel.data[0] > 30; // The dot is blue, and the grid is not.
    })"""
    above, right, below = page.get_by_role("application").evaluate(is_painted, [[0, -10], [10, 0], [0, 10]])
    assert (above, right, below) == (True, False, False)
