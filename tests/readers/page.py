"""Drives the HTML report of the cases `levels` and `hostile_names`, of an MPI run, and of one with samples."""

import os
import shutil
from pathlib import Path

from playwright.sync_api import expect, sync_playwright


def open_page(browser, path):
    page = browser.new_page(color_scheme="light")
    requests, problems = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog))
    page.goto(Path(path).resolve().as_uri())
    return page, requests, problems


with sync_playwright() as playwright:
    quiet = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)

    page, requests, problems = open_page(browser, "run.html")
    tree = page.get_by_role("treegrid")
    names = tree.locator("tbody td:first-child")
    page.get_by_role("button", name="Expand all").click()
    assert any(name.startswith("</script><img src=x") for name in names.all_inner_texts())
    assert page.locator("img, b").count() == 0 and "recording.rs:" in tree.inner_text()

    page.get_by_role("button", name="Collapse all").click()
    expect(names).to_have_text(["evolve", "=SUM(A1)"])
    tree.locator("tbody tr").first.focus()
    for key in ["ArrowRight", "ArrowDown", "Enter", "ArrowDown"]:
        page.keyboard.press(key)
    expect(page.locator(":focus td").first).to_have_text("advance[level=1]")
    tree.get_by_role("button", name="total").click()
    expect(names.first).to_have_text("=SUM(A1)")
    page.get_by_role("searchbox").fill("RESID")
    expect(names).to_have_text(["evolve", "library_solve", "residual"])

    frame = page.locator(".flame button", has_text="advance[level=2]")
    whole = page.locator(".flame").bounding_box()["width"]
    assert frame.bounding_box()["width"] < 0.9 * whole
    frame.press("Enter")
    assert frame.bounding_box()["width"] == whole
    page.keyboard.press("Escape")
    assert frame.bounding_box()["width"] < 0.9 * whole

    colour = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(colour)
    page.get_by_role("button", name="Light / dark").click()
    assert page.evaluate(colour) != light
    assert len(requests) == 1 and not problems, (requests, problems)

    page, requests, problems = open_page(browser, "mpi.html")
    sections = ["Flame graph", "Call tree", "Steps", "Ranks", "Communication", "Levels and labels", "Flat table"]
    expect(page.locator("h2")).to_have_text(sections)
    assert page.get_by_role("img", name="Bytes sent").locator("rect title").count() == 2
    assert "NaN" not in page.locator("main").inner_html() and len(requests) == 1 and not problems

    page, requests, problems = open_page(browser, "lines.html")
    flame = page.get_by_role("region", name="Flame graph")
    flame.get_by_role("button", name="pow ·").click()
    hot = flame.get_by_role("table", name="Source of callees").locator("tr", has_text="// raises")
    expect(hot.locator("td").first).to_contain_text(" ms")
    expect(hot.locator("td").last).to_contain_text("pow")
    page.keyboard.press("Escape")
    expect(flame.get_by_role("table")).to_have_count(0)
    functions = page.get_by_role("region", name="Functions and lines")
    functions.get_by_role("button", name="callees").click()
    expect(functions.get_by_role("table", name="Source of callees")).to_contain_text("Vec::<u8>::with_capacity")
    expect(page.get_by_role("treegrid").get_by_role("button", name="cpu")).to_be_visible()
    assert len(requests) == 1 and not problems, (requests, problems)

    page, _, problems = open_page(browser, Path(os.environ["SPEEDSCOPE_DIR"], "index.html"))
    page.locator("input[type=file]").first.set_input_files("run.trace.json")
    expect(page.get_by_text("(pid 0), main (tid 1)").first).to_be_visible()
    expect(page.get_by_text("(1/6)").first).to_be_visible()
