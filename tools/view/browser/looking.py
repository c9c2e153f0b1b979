"""Reading the page, and pointing at its map."""

import re
from urllib.parse import parse_qs

from playwright.sync_api import Locator, Page, expect

Pixel = tuple[float, float]


def shown(page: Page) -> int:
    """How many memories pass the filters, once the page has caught up with its address."""
    page.evaluate("new Promise(requestAnimationFrame)")
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")
    text = page.locator(".explore .panel [role=status]").first.inner_text()
    return int(re.findall(r"([\d,]+) memor", text)[0].replace(",", ""))


def figure(page: Page, name: str) -> Locator:
    return page.locator(".figure", has_text=name).locator("strong")


def middle(element: Locator) -> Pixel:
    box = element.bounding_box()
    assert box
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def zoom_of(url: str) -> list[float]:
    """The left, bottom, right and top of what an address has in sight."""
    return [float(side) for side in parse_qs(url.partition("?")[2])["box"][0].split(",")]


def width_of(url: str) -> float:
    left, _, right, _ = zoom_of(url)
    return right - left
