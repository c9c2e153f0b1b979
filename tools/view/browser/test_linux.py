"""Live on the Linux back end, against a real kernel with simulated pins. See robot/kernel/run.sh."""

import os
import re
import signal
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from looking import figure
from playwright.sync_api import Page, expect

KERNEL = Path(__file__).resolve().parents[3] / "robot/kernel/run.sh"


@pytest.fixture
def linux_robot() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command, variables = [str(KERNEL), os.environ["DORMOUSE"]], os.environ | {"VIEW_PORT": str(port)}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True, start_new_session=True) as guest:
        try:
            assert guest.stdout
            secrets = (secret for line in guest.stdout for secret in re.findall(r"watch it at .*:7878/(\w+)/", line))
            yield f"http://127.0.0.1:{port}/{next(secrets)}/"
        finally:
            os.killpg(guest.pid, signal.SIGTERM)


@pytest.mark.skipif("DORMOUSE_KERNEL" not in os.environ, reason="it downloads and boots a kernel")
def test_live_shows_a_real_body_and_reaches_it(linux_robot: str, page: Page) -> None:
    page.goto(linux_robot)
    expect(page.get_by_text("Day 1: awake")).to_be_visible(timeout=120_000)
    expect(page.locator(".world .floor")).to_be_visible()
    expect(page.locator(".eye")).to_have_js_property("width", 64)
    # Only a simulator has a pace, a ball and a cat.
    expect(page.locator(".paces:visible, .things:visible")).to_have_count(0)
    for name in ["Good", "Bad", "Loud noise"]:
        page.get_by_role("button", name=name).click()
        expect(page.locator(".receipt")).to_have_text(f"{name} was felt.")
    expect(figure(page, "Good")).to_have_text("1")
    expect(figure(page, "Bad")).to_have_text("1")
