"""Through a tunnel that crawls, stalls and drops."""

from pathlib import Path
from urllib.parse import urlsplit

import pytest
from looking import figure
from playwright.sync_api import Page, expect
from proxy import tunnel_to
from stores import PIXEL, Start, remember, run, short_days, with_payload

pytestmark = pytest.mark.failing_requests
A_FEW_SECONDS = 8000


def test_a_stall_is_told_and_no_press_arrives_late(page: Page, store: Path, start: Start) -> None:
    with tunnel_to(start(*short_days(store, 3000), "--view", "--realtime", "--brain", "small")) as tunnel:
        page.goto(tunnel.url)
        bad = page.get_by_role("button", name="Bad")
        expect(bad).to_be_enabled()
        tunnel.stall()
        bad.click()
        expect(page.locator(".status")).to_contain_text("No news for", timeout=A_FEW_SECONDS)
        expect(bad).to_be_disabled()
        expect(page.locator(".receipt")).to_contain_text("Bad got no answer")
        expect(page.locator("#problem")).to_contain_text("does not answer", timeout=A_FEW_SECONDS)

        tunnel.mend()
        assert tunnel.presses_answered.acquire(timeout=20)
        page.get_by_role("button", name="Good").click()
        expect(figure(page, "Good")).to_have_text("1")
        expect(figure(page, "Bad")).to_have_text("0")
        expect(page.locator("#problem")).to_be_empty()


def test_what_was_dropped_loads_once_the_server_is_back(page: Page, album: str) -> None:
    with tunnel_to(album) as tunnel:
        tunnel.drop("api/payload")
        page.goto(tunnel.url)
        picture = page.locator(".listing .card[data-id='1'] img")
        expect(page.locator(".listing .card[data-id='1'] [data-awaits]")).to_be_visible()
        tunnel.drop()
        page.locator(".card[data-id='2']").click()
        expect(page.locator(".closeup")).to_contain_text("Waiting for the server")
        tunnel.mend()
        expect(page.locator(".closeup audio")).to_have_js_property("duration", 1)
        expect(page.locator(".nearest .card")).to_have_count(4)
        expect(picture).to_have_js_property("naturalWidth", 1)
        expect(page.locator(".listing .card[data-id='3'] .beam")).to_be_attached()
        expect(page.locator("#problem")).to_be_empty()


def test_on_a_slow_link_the_open_memory_comes_first_and_the_server_counts_as_alive(
    page: Page, store: Path, start: Start
) -> None:
    run("init", store)
    remember(store, *[with_payload("image/gif", PIXEL + bytes(400_000))] * 18)
    with tunnel_to(start("view", store)) as tunnel:
        page.goto(f"{tunnel.url}#/dreams")
        expect(page.get_by_text("No dreams yet")).to_be_visible()
        tunnel.bytes_per_second = 250_000
        # As in an SSH tunnel, where the answer waits behind all the pictures' bytes.
        page.route("**/api/store?*", lambda _: None)
        page.get_by_role("link", name="Memories").click()
        page.locator(".listing .card").last.click()
        expect(page.locator(".closeup figure img")).to_have_js_property("naturalWidth", 1)
        assert page.locator(".listing img").count() <= 5
        expect(page.locator(".listing img").nth(3)).to_be_attached()
        page.wait_for_timeout(500)
        assert page.locator("#problem").inner_text() == ""


def test_live_shows_no_old_state_on_return_and_passes_a_refusal_on(page: Page, store: Path, start: Start) -> None:
    with tunnel_to(start(*short_days(store, 3000), "--view")) as tunnel:
        page.goto(tunnel.url)
        expect(page.locator(".status")).to_contain_text("awake")
        page.get_by_role("link", name="Dreams").click()
        expect(page.get_by_text("No dreams yet")).to_be_visible()
        tunnel.stall()
        expect(page.locator("#problem")).to_contain_text("does not answer")
        page.get_by_role("link", name="Live").click()
        assert "awake" not in page.locator(".status").inner_text()
        assert page.get_by_role("button", name="Bad").is_disabled()

        # Another server, with another secret, takes the port.
        run("init", store.with_name("other.mem"))
        tunnel.far_port = urlsplit(start("view", store.with_name("other.mem"))).port
        tunnel.mend()
        expect(page.locator(".status")).to_contain_text("a new secret at each start")
