"""A browser that fails a test at any error in its console, and stores to show it."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import Browser, ConsoleMessage, Page, expect, sync_playwright
from stores import fill_album, fill_yard, run, serve

expect.set_options(timeout=20_000)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "failing_requests: requests are meant to fail, which a browser logs")
    config.addinivalue_line("markers", "zone(name): the browser's time zone, in place of UTC")


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def start() -> Iterator[Callable[..., str]]:
    """Starts the program with some arguments until the test is over, and returns its page's address."""
    with ExitStack() as servers:
        yield lambda *arguments: servers.enter_context(serve(*arguments))


@pytest.fixture
def page(browser: Browser, request: pytest.FixtureRequest, start: object) -> Iterator[Page]:
    """It asks for `start` so that it is closed before the servers are."""
    errors: list[str] = []
    zone, may_fail = (request.node.get_closest_marker(name) for name in ["zone", "failing_requests"])

    def note(message: ConsoleMessage) -> None:
        url = message.location["url"]
        # A memory can be removed between the answer that names it and the request for its picture.
        is_gone = "/api/payload?" in url and "404" in message.text
        is_expected = (may_fail or is_gone) and message.text.startswith("Failed to load resource")
        if message.type == "error" and not is_expected:
            errors.append(f"{message.text} ({url})")

    timezone = zone.args[0] if zone else "UTC"
    page = browser.new_page(viewport={"width": 1280, "height": 800}, timezone_id=timezone, has_touch=True)
    page.on("console", note)
    page.on("pageerror", lambda error: errors.append(str(error)))
    yield page
    page.close()
    assert errors == []


@pytest.fixture
def store(tmp_path: Path) -> Path:
    """Where a test's own store goes."""
    return tmp_path / "test.mem"


@pytest.fixture(scope="session")
def yard(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """The address of a store with places, of a robot that was parked for long."""
    store = tmp_path_factory.mktemp("yard") / "yard.mem"
    fill_yard(store)
    with serve("view", store) as url:
        yield url


@pytest.fixture(scope="session")
def album(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """The address of a store without places, which holds every kind of payload."""
    store = tmp_path_factory.mktemp("album") / "album.mem"
    fill_album(store)
    with serve("view", store) as url:
        yield url


@pytest.fixture(scope="session")
def robot(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """The address of a robot's store, in its third day."""
    store = tmp_path_factory.mktemp("robot") / "robot.mem"
    run("run", store, "--sim", "--day", "300", "--ticks", "800", "--no-learning")
    with serve("view", store) as url:
        yield url
