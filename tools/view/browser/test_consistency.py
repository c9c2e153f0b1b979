"""The page agrees with its address and with the store, also after either has changed."""

import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import Any

import pytest
from looking import figure, shown
from playwright.sync_api import Page, expect
from stores import Start, lines, remember, run, with_payload

FRIGHT, CALM = [0.0, 1.0, 0.5, 1.0], [0.2, 0.1, 0.5, 0.1]


@pytest.mark.parametrize(
    ("name", "text"),
    [("Tag", "dock"), ("From", "1970-01-01T00:00:30Z"), ("Until", "9"), ("Where", "id < 3"), ("Search", "gate")],
)
def test_an_input_is_one_step_of_history_and_follows_the_back_button(
    page: Page, yard: str, name: str, text: str
) -> None:
    page.goto(yard)
    assert shown(page) == 47
    box = page.get_by_label(name, exact=True)
    before, address = box.input_value(), page.url
    # Twice, since a browser might not report the same text as a change again.
    for _ in range(2):
        box.select_text()
        box.press_sequentially(text)
        box.press("Enter")
        expect(page.get_by_text("Clear filters")).to_be_visible()
        page.go_back()
        expect(page).to_have_url(address)
        expect(box).to_have_value(before)
        assert shown(page) == 47


def test_what_was_typed_but_never_applied_goes_at_any_step_back(page: Page, yard: str) -> None:
    page.goto(yard)
    page.locator(".card").first.click()
    expect(page.locator("#closeup-title")).to_be_focused()
    page.get_by_label("Tag").fill("dock")
    page.go_back()
    expect(page.get_by_label("Tag")).to_have_value("")


def test_an_input_goes_back_to_its_value_if_a_choice_has_no_effect(page: Page, yard: str) -> None:
    page.goto(f"{yard}#/memories?tag=bark")
    layout, since = page.get_by_label("Layout"), page.get_by_label("From")
    expect(layout).to_have_value("audio")
    layout.select_option(label="Places")
    expect(layout).to_have_value("audio")
    since.fill("")
    since.press("Enter")
    expect(since).to_have_value("1970-01-01T00:00:45Z")


def test_a_link_keeps_the_choices_that_were_made_after_it(page: Page, yard: str) -> None:
    page.goto(yard)
    assert shown(page) == 47
    page.get_by_label("Tag").fill("lawn")
    # Long enough for the list of the lawn to arrive between the press and the release.
    page.locator(".card[data-id='45']").click(delay=500)
    expect(page.locator("#closeup-title")).to_have_text("Memory #45")
    assert shown(page) == 25
    page.get_by_label("Zoom in").click()
    expect(page).to_have_url(re.compile("box="))
    page.locator(".closeup .chip").click()
    expect(page).to_have_url(re.compile("tag=dock.*box="))


@pytest.mark.zone("Asia/Kolkata")
def test_each_spelling_of_a_time_gets_the_zone_of_the_browser(page: Page, yard: str) -> None:
    page.goto(yard)
    since = page.get_by_label("From")
    for typed, meant in [
        ("2027-01-15T09", "2027-01-15T09:00:00+05:30"),
        ("2027-01-15t09:30", "2027-01-15T09:30:00+05:30"),
        ("20270115T0931", "2027-01-15T09:31:00+05:30"),
        ("+002027-01-15 093000,5", "2027-01-15T09:30:00,5+05:30"),
        ("2027-01-15T09Z", "2027-01-15T09Z"),
        ("1800000000", "1800000000"),
    ]:
        with page.expect_response(re.compile("api/map.*since")) as response:
            since.fill(typed)
            since.press("Enter")
        assert response.value.ok
        expect(since).to_have_value(meant)


@pytest.mark.zone("Asia/Kolkata")
def test_the_times_of_a_drag_name_their_zone_and_give_list_the_same_count(
    page: Page, store: Path, start: Start
) -> None:
    run("init", store, "--modality", "v:1:l2")
    remember(
        store, *({"vectors": {"v": [at]}, "time": f"2026-01-31T08:30:{at * 0.123456789:012.9f}Z"} for at in range(400))
    )
    page.goto(start("view", store))
    expect(page.get_by_label("From")).to_have_value("2026-01-31T14:00:00+05:30")
    expect(page.locator(".timeline .labels")).to_contain_text("14:00:00 GMT+5:30")
    bars, left = page.locator(".timeline .bars"), 400
    for since, until in [(40, 700), (333, 601), (77, 412)]:
        bars.drag_to(bars, source_position={"x": since, "y": 9}, target_position={"x": until, "y": 9}, force=True)
        expect(page.get_by_text(f"{left} memories, by")).to_be_hidden()
        left = shown(page)
        times = [page.get_by_label(name).input_value() for name in ["From", "Until"]]
        assert left == len(lines("list", store, "--since", times[0], "--until", times[1]))

    page.get_by_label("Until").fill("2026-01-31")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Until")).to_have_value("2026-01-31T23:59:59.999999999+05:30")


def test_the_size_follows_a_compaction(page: Page, store: Path, start: Start) -> None:
    run("init", store, "--max-size", "10MB")
    remember(store, *[with_payload("application/x", os.urandom(50_000))] * 40)
    run("forget", store, *range(1, 41, 4))
    page.goto(f"{start('view', store)}#/forgetting")
    size = figure(page, "On disk")
    before = size.inner_text()
    run("compact", store)
    after = f"{lines('stats', store)[0]['bytes'] / 1e6:.3g} MB"
    assert after != before
    expect(size).to_have_text(after)


def test_all_of_a_close_up_follows_the_store(page: Page, store: Path, start: Start) -> None:
    run("init", store, "--modality", "v:1:l2")
    cup = {"key": "cup", "vectors": {"v": [0]}, "note": "on the shelf", "place": [1, 1], "tags": ["clean"]}
    remember(store, cup, *({"vectors": {"v": [at]}} for at in range(1, 7)))
    page.goto(f"{start('view', store)}#/memories?memory=1")
    nearest = page.locator(".nearest .card b")
    expect(nearest).to_contain_text(["#2", "#3", "#4", "#5"])
    remember(store, cup | {"note": "in the sink", "place": [7, 7], "tags": ["dirty"]})
    for text in ["in the sink", "7.00, 7.00 m", "dirty", "1.1"]:
        expect(page.locator(".closeup")).to_contain_text(text)
    run("forget", store, 2)
    expect(nearest).to_contain_text(["#3", "#4", "#5", "#6"])


def test_a_memory_without_hormones_is_not_drawn_as_calm_and_hides_no_fright_beside_it(
    page: Page, store: Path, start: Start
) -> None:
    run("init", store, "--modality", "emotion:4:l2")
    fright, calm = ({"vectors": {"emotion": levels}} for levels in [FRIGHT, CALM])
    moments: list[tuple[int, dict[str, Any]]] = [
        (0, fright),
        (0, {"score": 9}),
        (0, calm | {"score": 5}),
        (1, calm),
        (2, {}),
    ]
    remember(store, *(memory | {"time": at, "place": [at, 0]} for at, memory in moments))
    page.goto(f"{start('view', store)}#/memories?colour=feeling")
    bars = page.locator(".timeline .bars [title]")
    expect(bars).to_have_count(3)
    expect(bars.first).to_have_attribute("title", re.compile("3 memories.*feeling −"))
    expect(bars.last).to_have_attribute("title", re.compile("no feeling"))
    expect(bars.last.locator(".hollow")).to_have_count(1)
    expect(page.locator(".timeline .hollow")).to_have_count(1)
    expect(page.locator(".key")).to_contain_text("no feeling")


def test_a_reaction_is_labelled_as_strangeness_and_dreams_over_the_cap_are_listed(
    page: Page, store: Path, start: Start
) -> None:
    run("init", store, "--modality", "emotion:4:l2")
    remember(store, *({"vectors": {"emotion": levels}} for levels in [FRIGHT, CALM, CALM]))
    run("sleep", store, "--dreams", 10)
    run("init", store, "--dream-cap-min", 4)
    page.goto(f"{start('view', store)}#/dreams")
    expect(page.locator(".reaction", has_text="Strangeness")).to_have_count(8)
    page.locator(".reaction").first.click()
    expect(page.locator(".closeup .figures")).to_contain_text("Strangeness")
    expect(page.locator(".closeup .chip:not(a)")).to_have_text("strangeness")

    page.get_by_role("link", name="Forgetting").click()
    listed = page.locator(".listing .card", has_text="dream: over the cap")
    expect(listed).to_have_count(6)
    leaving = {int(card.get_attribute("data-id") or 0) for card in listed.all()}
    run("sleep", store)
    assert leaving == set(range(4, 14)) - {dream["id"] for dream in lines("list", store, "--dreams")}


def test_forgetting_tells_what_a_budget_has_taken(page: Page, store: Path, start: Start) -> None:
    run("init", store, "--modality", "v:1:l2", "--max-size", "1MB")
    for _ in range(4):
        remember(store, *[{"vectors": {"v": [0]}} | with_payload("application/x", os.urandom(20_000))] * 15)
    evicted = lines("stats", store)[0]["evicted"]
    assert evicted > 0
    page.goto(f"{start('view', store)}#/forgetting")
    taken = page.locator(".panel", has_text="What the budget has taken")
    expect(taken).to_contain_text(f"{evicted} memories so far")
    titles = [bar.get_attribute("title") or "" for bar in taken.locator(".bars [title]").all()]
    assert sum(int(title.split()[0]) for title in titles) == evicted
    expect(page.locator(".eviction").first).to_contain_text("novelty 0.00")


def test_an_offered_command_fills_this_store_from_any_folder(page: Page, tmp_path: Path, start: Start) -> None:
    store = tmp_path / "Ada's robots" / "h.mem"
    run("init", store)
    page.goto(start("view", os.path.relpath(store)))
    command = page.locator("code", has_text="--sim").inner_text()
    program = shlex.quote(os.environ["DORMOUSE"])
    subprocess.run(command.replace("dormouse", program, 1) + " --ticks 50", shell=True, check=True, cwd=tmp_path)
    expect(page.get_by_text("by place")).to_be_visible()


def test_text_that_runs_from_right_to_left_reorders_nothing_around_it(page: Page, store: Path, start: Start) -> None:
    run("init", store)
    remember(store, {"place": [0, 0], "orientation": 0, "frame": "מטבח", "fields": {"1st": "\u2069\u202ex", "z": 7}})
    remember(store, {"place": [0, 0], "frame": "hall"})
    page.goto(f"{start('view', store)}#/memories?where=id = 1")
    lefts = """(line, letters) => [...letters].map((letter) => {
        const [range, at] = [new Range(), line.textContent.indexOf(letter)];
        range.setStart(line.firstChild, at), range.setEnd(line.firstChild, at + 1);
        return range.getBoundingClientRect().left;
    })"""
    places = page.locator(".card[data-id='1'] .facts").evaluate(lefts, "°מ1xz7")
    assert places == sorted(places)


def test_a_broken_sound_says_so(page: Page, store: Path, start: Start) -> None:
    run("init", store)
    remember(store, with_payload("audio/wav", b"no sound"))
    page.goto(f"{start('view', store)}#/memories?memory=1")
    expect(page.get_by_text("Broken sound")).to_be_visible()


@pytest.mark.failing_requests
@pytest.mark.parametrize(
    "address",
    ["#/memories?since=soon", "#/memories?day=x", "#/memories?picture=9", "#/forgetting?page=-1", "no/such/page"],
)
def test_a_bad_address_gives_a_way_out(page: Page, yard: str, address: str) -> None:
    page.goto(yard + address)
    page.get_by_role("link", name=re.compile("Start again|Open the store")).click()
    expect(page.locator(".card").first).to_be_visible()
    expect(page.locator("[role=alert]:not(:empty)")).to_have_count(0)
