"""A robot's store, and the robot itself."""

import re
from pathlib import Path

import pytest
from looking import figure, shown
from playwright.sync_api import Page, expect
from stores import Start, lines, short_days


def id_with_a_feeling(page: Page, robot: str) -> str:
    """The id of a memory that has a feeling, which the robot's landmarks and habits have not."""
    answer = page.request.get(f"{robot}api/map?columns=1&rows=1&modality=emotion").json()
    return str(answer["list"]["cards"][0]["id"])


def test_the_timeline_marks_days_and_nights_and_narrows_the_map(page: Page, robot: str) -> None:
    page.goto(robot)
    expect(page.locator(".timeline .night")).to_have_count(2)
    expect(page.locator(".timeline .day").first).to_be_visible()
    everything, each_day = shown(page), []
    for day in ["Day 1", "Day 2", "Day 3"]:
        with page.expect_response(re.compile("api/map")) as response:
            page.get_by_label("Day").select_option(label=day)
        each_day.append(response.value.json()["matches"])
    assert sum(each_day) == everything and min(each_day) > 0

    page.get_by_text("Clear filters").click()
    summary = page.get_by_text(f"{everything} memories, by place")
    expect(summary).to_be_visible()
    bars = page.locator(".timeline .bars")
    bars.drag_to(bars, source_position={"x": 1, "y": 9}, target_position={"x": 99, "y": 9}, force=True)
    expect(summary).to_be_hidden()
    assert 0 < shown(page) < everything
    page.go_back()
    expect(summary).to_be_visible()


def test_the_keyboard_opens_a_memory_from_the_map_and_closes_it(page: Page, robot: str) -> None:
    page.goto(f"{robot}#/memories?colour=feeling&where=id = {id_with_a_feeling(page, robot)}")
    expect(page.locator(".legend.feeling")).to_be_visible()
    canvas = page.get_by_role("application")
    for key in ["ArrowLeft", "ArrowUp"]:
        canvas.press(key)
    name = page.locator(".tip b").inner_text()
    canvas.press("Enter")
    expect(page.get_by_role("heading", name=f"Memory {name}")).to_be_focused()
    expect(page.locator(".closeup .meter")).to_have_count(4)
    expect(page.get_by_role("heading", name="Nearest in audio")).to_be_visible()
    page.keyboard.press("Escape")
    expect(canvas).to_be_focused()
    canvas.press("+")
    expect(page).to_have_url(re.compile("box="))


def test_the_journal_has_each_night(page: Page, robot: str) -> None:
    page.goto(f"{robot}#/dreams")
    expect(page.locator(".nights .chip")).to_have_count(2)
    page.get_by_role("link", name="Night 1").click()
    expect(page.get_by_role("heading", name="Night 1")).to_be_visible()


def test_a_click_leads_from_a_dream_to_its_source_and_on_to_a_neighbour(page: Page, robot: str) -> None:
    page.goto(f"{robot}#/dreams?night=2")
    source_card = page.locator(".scene .card").filter(has_text="audio").first
    dream = page.locator(".reaction span").first.inner_text().split("#")[1]
    parts = page.request.get(f"{robot}api/memory?id={dream}").json()["scene"]["parts"]
    source = next(part["card"]["id"] for part in parts if part["modality"] == "audio")
    source_card.click()
    title = page.locator("#closeup-title")
    expect(title).to_have_text(f"Memory #{source}")
    neighbour = page.locator(".nearest .card").first
    name = neighbour.get_attribute("data-id")
    neighbour.click()
    expect(title).to_have_text(f"Memory #{name}")
    page.go_back()
    expect(title).to_have_text(f"Memory #{source}")
    page.get_by_text("Later").click()
    expect(page.get_by_text("Page 2 of")).to_be_visible()


@pytest.mark.parametrize("view", ["memories", "memories?memory=1", "dreams", "forgetting", "live"])
def test_each_view_fits_a_phone(page: Page, robot: str, view: str) -> None:
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"{robot}#/{view}")
    expect(page.locator(".card, .blank").last).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_living_robot_shows_and_feels_the_buttons(page: Page, store: Path, start: Start) -> None:
    page.goto(start(*short_days(store, 300), "--view"))
    expect(page.get_by_text("Day 1: awake")).to_be_visible()
    expect(page.locator(".world .robot")).to_be_visible()
    for name in ["Good", "Bad"]:
        page.get_by_role("button", name=name).click()
        expect(figure(page, name)).to_have_text("1")
        expect(page.locator(".receipt")).to_have_text(f"{name} was felt.")
    expect(page.locator(".deciders .meter").first).to_be_visible()
    page.get_by_role("button", name="25×").click()
    expect(page.get_by_role("img", name="The learning curve")).to_have_count(2)


def test_live_shows_a_whole_day_and_a_whole_dream_and_what_a_sleeper_ignores(
    page: Page, store: Path, start: Start
) -> None:
    [morning, _] = lines(*short_days(store, 230), "--ticks", 200)
    url = start(*short_days(store, 230), "--view")
    page.goto(url)
    # A simulated NREM lasts a second, so the press is made from within the page.
    page.wait_for_function(
        """() => document.querySelector(".live")?.dataset.state === "nrem"
            && (document.querySelector("button.bad").click(), true)""",
        polling=20,
    )
    expect(page.locator(".receipt")).to_have_text("Bad was ignored: in NREM its senses are off.")
    expect(figure(page, "Tick")).to_have_text("230")
    history = page.request.get(f"{url}api/live").json()["history"]
    evening = sum(history["curve"]["points"]) * history["curve"]["ticks_per_point"]
    assert float(figure(page, "Reward").inner_text().replace("−", "-")) == round(morning["reward"] + evening)

    source_cards = page.locator(".recalled .card")
    expect(source_cards).to_have_count(len(page.request.get(f"{url}api/store").json()["modalities"]))
    is_whole = "list => list.scrollHeight <= list.clientHeight"
    assert page.locator(".recalled").evaluate(is_whole)
    page.get_by_role("button", name="Good").click()
    expect(page.locator(".receipt")).to_contain_text("Good woke it up")
