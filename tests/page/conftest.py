"""Chromium. Every test with a page also shows that it asks for nothing else, and has no errors."""

import os
import shutil

import pytest

from mrkube.page.document import render


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        stop = pytest.fail if os.environ.get("MRKUBE_REQUIRE_BROWSER") else pytest.skip
        stop("there is no chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    page, visited, asked, errors = browser.new_page(), [], [], []
    page.on("framenavigated", lambda frame: visited.append(frame.url))
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", errors.append)
    page.on("console", lambda line: "Failed to load" in line.text or errors.append(line.text))
    yield page
    page.close()
    assert errors == []
    live = [f"{url}next.json" for url in visited if url.startswith("http:")]
    assert set(asked) <= {*visited, *live}


@pytest.fixture
def show(page, tmp_path):
    def show(snapshot):
        (tmp_path / "page.html").write_bytes(render(snapshot))
        page.goto((tmp_path / "page.html").as_uri())

    return show
