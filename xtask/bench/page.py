"""Times an HTML report in headless Chromium, up to the frame after each action."""

import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Page, sync_playwright


def seconds(page: Page, action: Callable[[], object]) -> float:
    start: float = time.perf_counter()
    action()
    page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
    return time.perf_counter() - start


with sync_playwright() as playwright:
    quiet: list[str] = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    page: Page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
    print("open", seconds(page, lambda: page.goto(Path(sys.argv[1]).resolve().as_uri())), sep="\t")
    actions: list[Callable[[], object]] = [
        page.locator("button", has_text="Expand all").click,
        page.locator("[role=treegrid] th button").nth(1).click,
        lambda: page.locator("input[type=search]").fill("inner"),
        page.locator(".flame button").last.click,
    ]
    print("action", max(seconds(page, action) for action in actions), sep="\t")
