"""The page in Firefox, which Playwright cannot drive, and so through Mozilla's Marionette."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from looking import zoom_of
from marionette_driver import By, Wait, errors
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette, WebElement
from proxy import tunnel_to
from stores import Start, plain_picture, run, short_days


@pytest.fixture(scope="module")
def firefox(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Marionette]:
    # With no names to look up, it can reach nothing but the tests' servers.
    prefs = {"network.dns.disabled": True, "dom.w3c_touch_events.enabled": 1}
    workspace = str(tmp_path_factory.mktemp("firefox"))
    program = shutil.which("firefox-esr")
    firefox = Marionette(bin=program, headless=True, port=0, prefs=prefs, workspace=workspace, gecko_log=workspace)
    firefox.start_session()
    firefox.set_window_rect(width=1280, height=900)
    yield firefox
    firefox.cleanup()


def until(firefox: Marionette, holds: Callable[[], object]) -> None:
    changing = (errors.NoSuchElementException, errors.StaleElementException)
    Wait(firefox, timeout=20, ignored_exceptions=changing).until(lambda _: holds())


def find(firefox: Marionette, selector: str, text: str = "") -> WebElement:
    """Waits for an element that has the text."""
    until(firefox, lambda: text in firefox.find_element(By.CSS_SELECTOR, selector).text)
    return firefox.find_element(By.CSS_SELECTOR, selector)


def test_each_view_and_each_kind_of_payload_is_shown(firefox: Marionette, robot: str, album: str) -> None:
    for address, selector, text in [
        (f"{robot}#/memories?colour=feeling", ".explore", "by place"),
        (f"{robot}#/dreams", ".scene", "Dream #"),
        (f"{robot}#/forgetting", ".headline", "On disk"),
        (f"{album}#/memories?memory=3", ".closeup figure .beam", ""),
        (f"{album}#/memories?memory=5", ".closeup figure", "Broken picture"),
        (f"{album}#/memories?memory=2", ".closeup audio[src]", ""),
    ]:
        firefox.navigate(address)
        find(firefox, selector, text)
        assert find(firefox, "#problem").text == ""
    until(firefox, lambda: find(firefox, "audio").get_property("duration") == 1)


def test_an_input_follows_the_back_button(firefox: Marionette, yard: str) -> None:
    firefox.navigate(yard)
    find(firefox, ".explore", "45 of 47 memories")
    tag = find(firefox, "input[list]")
    for _ in range(2):
        tag.send_keys("dock", Keys.ENTER)
        find(firefox, ".explore", "20 memories, by place")
        firefox.go_back()
        find(firefox, ".explore", "45 of 47 memories")
        assert tag.get_property("value") == ""


def test_fingers_pinch_and_tap(firefox: Marionette, yard: str) -> None:
    firefox.navigate(f"{yard}#/memories?tag=dock&box=4,0,12,4")
    find(firefox, ".explore", "20 memories, by place")
    canvas = find(firefox, ".map canvas")

    def finger(name: str, *offsets: int) -> object:
        moves = firefox.actions.sequence("pointer", name, {"pointerType": "touch"})
        moves.pointer_move(offsets[0], 0, origin=canvas).pointer_down()
        for offset in offsets[1:]:
            moves.pointer_move(offset, 0, origin=canvas)
        return moves.pointer_up().dict

    firefox.actions.perform([finger("thumb", -40, -60, -80), finger("index", 40, 60, 80)])
    until(firefox, lambda: zoom_of(firefox.get_url())[1::2] == pytest.approx([1, 3], abs=0.05))
    firefox.actions.perform([finger("index", 0)])
    find(firefox, ".listing h2", "20 memories in this dot")


def test_a_chosen_picture_is_found(firefox: Marionette, store: Path, start: Start) -> None:
    pictures = [store.with_name(f"{name}.png") for name in ["blue", "red"]]
    for path, colour in zip(pictures, [(0, 0, 200), (200, 0, 0)], strict=True):
        path.write_bytes(plain_picture(colour))
    run("import", store, *pictures)
    firefox.navigate(start("view", store))
    find(firefox, ".explore", "2 memories")
    find(firefox, "input[type=file]").send_keys(str(pictures[1]))
    find(firefox, ".found .card", "#2")


def test_live_takes_a_press_and_tells_of_a_stall(firefox: Marionette, store: Path, start: Start) -> None:
    with tunnel_to(start(*short_days(store, 3000), "--view")) as tunnel:
        firefox.navigate(tunnel.url)
        find(firefox, ".status", "awake")
        find(firefox, "button.good").click()
        find(firefox, ".receipt", "Good was felt.")
        tunnel.stall()
        find(firefox, ".status", "No news for")
        assert not find(firefox, "button.bad").is_enabled()
        tunnel.mend()
        find(firefox, ".status", "awake")
