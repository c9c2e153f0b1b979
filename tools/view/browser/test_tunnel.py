"""Through a tunnel that stalls and drops."""

from pathlib import Path

import pytest
from looking import figure
from playwright.sync_api import Page, expect
from proxy import tunnel_to
from stores import Start, short_days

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
        expect(page.locator("#trouble")).to_contain_text("does not answer", timeout=A_FEW_SECONDS)

        tunnel.mend()
        assert tunnel.presses_answered.acquire(timeout=20)
        page.get_by_role("button", name="Good").click()
        expect(figure(page, "Good")).to_have_text("1")
        expect(figure(page, "Bad")).to_have_text("0")
        expect(page.locator("#trouble")).to_be_empty()


def test_what_was_dropped_loads_once_the_server_is_back(page: Page, album: str) -> None:
    with tunnel_to(album) as tunnel:
        tunnel.drop("api/payload")
        page.goto(tunnel.url)
        picture = page.locator(".listing .card[data-id='1'] img")
        expect(picture).to_have_js_property("complete", True)
        tunnel.drop()
        page.locator(".card[data-id='2']").click()
        expect(page.locator(".closeup")).to_contain_text("Waiting for the server")
        tunnel.mend()
        expect(page.locator(".closeup audio")).to_have_js_property("duration", 1)
        expect(page.locator(".nearest .card")).to_have_count(4)
        expect(picture).to_have_js_property("naturalWidth", 1)
        expect(page.locator(".listing .card[data-id='3'] .beam")).to_be_attached()
        expect(page.locator("#trouble")).to_be_empty()
