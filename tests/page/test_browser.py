"""The page in Chromium."""

import re

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from mrkube.model import Reason
from mrkube.model.attempt import Failure, Skipped
from mrkube.model.history import FailedAttempt
from mrkube.model.report import Timing
from mrkube.page.snapshot import Key, Spread, snapshot_of
from mrkube.scheduler import Scheduler, events
from tests.page import stories

pytestmark = pytest.mark.xdist_group("browser")

MARKUP = "</script><!--<script><img src=x onerror=alert(1)>$style&amp;"
CODE = f"""
import mrkube, probe

def mapper(path, line):
    mrkube.count({MARKUP!r})
    yield from [({MARKUP!r}, 1)] * 5 + [(line, 1)]

def reducer(key, values):
    probe.wait("reduce")
    if probe.first_time("failure"):
        print({MARKUP!r})
        raise ValueError({MARKUP!r})
    probe.wait("end")
    yield key, sum(values)
"""


def pixels(page, colour):
    """How many of the timeline's have it."""
    count = """(canvas, name) => {
        const hex = getComputedStyle(canvas).getPropertyValue(name).slice(1);
        const wanted = parseInt(hex + "ff", 16);
        const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
        copy.drawImage(canvas, 0, 0);
        const {data} = copy.getImageData(0, 0, canvas.width, canvas.height);
        const view = new DataView(data.buffer);
        let found = 0;
        for (let at = 0; at < data.length; at += 4) found += view.getUint32(at) === wanted;
        return found;
    }"""
    return page.locator(".lanes canvas").evaluate(count, f"--{colour}")


def test_a_run_is_followed_live_through_a_restart_and_then_saved(project, page):
    project.inputs("a\n", "b\n")
    project.job(CODE)
    run = project.run()
    page.goto(run.live_page)
    expect(page.locator(".phase")).to_have_text("Running")
    expect(page.locator("#steps tr").nth(1)).to_contain_text(re.compile(r"2 / 2.*\d k?B"))
    expect(page.locator("#counters li").first).to_have_text(f"{MARKUP}2")

    project.allow("reduce")
    page.locator("#failures summary").click()
    traceback, output = page.locator("#failures pre").all()
    expect(traceback).to_contain_text("raise ValueError(")
    expect(output).to_have_text(MARKUP)
    expect(page.locator("#timeline .legend")).to_contain_text("retry 1")

    [coordinator] = project.processes("coordinator")
    coordinator.kill()
    expect(page.locator("#outcome")).to_contain_text("from before that are not known")
    project.allow("end")
    run.ends()
    expect(page.locator("#outcome")).to_contain_text(f"The result is in {project.out}.")
    expect(page.locator("#outcome")).to_contain_text(f"saved as {project.out}/_report.html")
    expect(page.locator("#connection")).to_be_hidden()

    page.goto((project.out / "_report.html").as_uri())
    expect(page.locator(".phase")).to_have_text("Succeeded")
    expect(page.locator("#skew tr:has(td)")).to_have_text([f"{MARKUP!r}1083.3%0"])


def test_a_failed_job_leaves_its_traceback_and_what_it_printed(project, page):
    project.inputs("a\n")
    project.job("def mapper(path, line):\n  print('about to divide')\n  yield 1 / 0")
    project.run().fails(1)
    page.goto((project.out / "_report.html").as_uri())
    expect(page.locator(".phase")).to_have_text("Failed")
    expect(page.locator("#outcome pre")).to_contain_text(["yield 1 / 0", "about to divide"])
    expect(page.locator("#failures details")).to_have_count(4)


def test_users_text_stays_text_everywhere(page, show):
    plain, failure = (
        snapshot_of(stories.eventful().scheduler.statuses.view("job")),
        Failure(Reason.CRASHED, MARKUP, log_tail=MARKUP),
    )
    spread = Spread([1], 1, 1, 1, 1, 0)
    step = replace(plain.steps[0], mapper=MARKUP, reducer=MARKUP, keys=[Key(MARKUP, 1, 0)])
    timing = Timing({}, {f"mapper {MARKUP}": 1}, {MARKUP: 1}, (MARKUP,))
    lanes = [replace(lane, worker=MARKUP) for lane in plain.timeline.lanes]
    show(
        replace(
            plain,
            **dict.fromkeys(["id", "name", "version", "output"], MARKUP),
            steps=[replace(step, sizes=spread, values=spread, timing=timing, reuse=MARKUP)],
            skipped=[Skipped(MARKUP, MARKUP, MARKUP)],
            timeline=replace(
                plain.timeline, lanes=lanes, failures=[FailedAttempt(MARKUP, MARKUP, 0, failure)]
            ),
            counters=[(MARKUP, float("inf"))],
            notices=[MARKUP],
            warnings=[MARKUP],
            failure=failure,
        )
    )
    page.locator(".lanes canvas").hover(position={"x": 5, "y": 5})
    assert page.locator("main").text_content().count(MARKUP) == 25
    assert page.title().startswith(MARKUP)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_retries_backups_and_lost_workers_stand_out(page, show, scheme):
    page.emulate_media(color_scheme=scheme)
    show(snapshot_of(stories.eventful().scheduler.statuses.view("job")))
    expect(page.locator("#timeline .legend")).to_contain_text("✕ 1 worker lost")
    assert all(pixels(page, colour) > 500 for colour in ("failed", "retry", "rerun", "backup"))

    canvas = page.locator(".lanes canvas")
    backup = {"x": 0.85 * canvas.bounding_box()["width"], "y": 10}
    canvas.hover(position=backup)
    expect(page.locator(".tip")).to_have_text("Step 1, map 2, a backup At 10 s; finished in 3 s a")
    canvas.drag_to(canvas, source_position=backup, target_position=backup | {"x": backup["x"] + 30})
    assert pixels(page, "retry") == 0 < pixels(page, "backup")


def test_a_job_that_has_not_begun_says_what_it_waits_for(page, show):
    story, scheduler = stories.Story(), Scheduler()
    story.submit()
    scheduler.handle(events.Submitted(story.jobs["job"][0]))
    show(snapshot_of(scheduler.statuses.view("job")))
    expect(page.locator("main")).to_contain_text(
        re.compile("Pending.*Listing.*No task.*No part", re.DOTALL)
    )
    show(snapshot_of(story.scheduler.statuses.view("job")))
    expect(page.locator("#steps")).to_contain_text("Waiting for workers")


def test_100_000_tasks_take_few_elements_and_hide_no_failure(page, show):
    show(stories.huge())
    expect(page.locator("#timeline .legend li")).to_have_text(["map 99,900", "failed 100"])
    expect(page.locator("#skew")).to_contain_text("Part 54321 has 9 times that")
    expect(page.locator("#failures")).to_contain_text("Not shown: the first 50")
    assert pixels(page, "failed") >= 100 * 6
    assert page.locator("*").count() < 1000
