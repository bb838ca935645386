"""What the page tells someone who asks why a job is slow, or what has become of it."""

import re
import signal
from importlib.resources import files

import pytest
from playwright.sync_api import expect

from mrkube.page.snapshot import snapshot_of
from tests.page import stories
from tests.project import wait_for

pytestmark = pytest.mark.xdist_group("browser")

HELD = """
import probe

def mapper(path, line):
    if line == "held":
        probe.wait("end")
    yield line, 1 / len(line)
"""


def saved(project, page):
    page.goto((project.out / "_report.html").as_uri())


def seconds_in(text):
    units = {"ms": 0.001, "s": 1, "min": 60}
    return sum(float(n) * units[unit] for n, unit in re.findall(r"([\d.]+) (ms|s|min)", text))


@pytest.mark.parametrize(
    ("last", "phase", "said"),
    [("", "Failed", "ZeroDivisionError"), (None, "Stopped", "the same command resumes it")],
)
def test_an_open_tab_shows_a_failure_and_an_interruption(project, page, last, phase, said):
    project.inputs(f"held\n{last}\n")
    project.job(HELD)
    run = project.run()
    page.goto(run.live_page)
    expect(page.locator(".phase")).to_have_text("Running")
    run.process.send_signal(signal.SIGINT) if last is None else project.allow("end")
    run.process.wait()
    expect(page.locator(".phase")).to_have_text(phase)
    expect(page.locator("#outcome")).to_contain_text(said)
    assert ("saved as" in page.locator("#outcome").text_content()) == (last is not None)


def test_a_trials_tab_points_to_no_file(project, page):
    project.inputs("held")
    project.job(HELD)
    run = project.run("--until", 1)
    page.goto(run.live_page)
    project.allow("end")
    run.ends()
    expect(page.locator("#outcome")).to_have_text("This was a trial, which prints its pairs.")


def test_one_long_task_shows_its_progress_its_skipped_records_and_its_lines(project, page):
    lines = ["a"] * 600 + [""] * 3 + ["held"] + ["b"] * 396
    project.inputs("\n".join(lines))
    project.job(HELD, input={"splitSize": "1Mi"}, tasks={"maxBadRecords": 3})
    run = project.run()
    page.goto(run.live_page)
    expect(page.locator("#summary")).to_contain_text(re.compile(r"60%, about \d+ s left"))
    expect(page.locator("#skipped li")).to_have_text(
        [f"in/0.txt, line {n}: ZeroDivisionError: division by zero" for n in (601, 602, 603)]
    )
    expect(page.locator("#time")).to_contain_text("mapper job:mapper")
    expect(page.locator("#time .lines")).to_contain_text("probe.py:")
    wait_for(lambda: re.search(r"maps 0/1, 60%, about \d+ s left", run.stderr))
    project.allow("end")
    run.ends()
    saved(project, page)
    expect(page.locator("#skipped li")).to_have_count(3)


def test_a_failed_job_has_the_records_that_it_skipped_and_all_of_the_one_that_failed_it(
    project, page
):
    row = {f"field{n}": "x" * 200 for n in range(30)} | {"last": "the culprit"}
    project.inputs(f"0\n{row}\n".replace("'", '"'))
    code = "def mapper(path, row):\n yield row['last']"
    project.job(code, input={"format": "jsonl", "splitSize": "1Mi"}, tasks={"maxBadRecords": 1})
    project.run().fails(1)
    saved(project, page)
    expect(page.locator("#skipped li")).to_contain_text("in/0.txt, line 1: TypeError")
    expect(page.locator("#outcome pre")).to_contain_text(repr(row))


@pytest.mark.parametrize(
    "step", [{}, {"sortValues": True, "descending": True, "partitioner": "range"}]
)
def test_a_heavy_key_shows_while_its_reduce_runs_and_after_it_has_failed(project, page, step):
    code = """
    import probe

    def mapper(path, line):
        yield from (("hot" if n % 5 else f"key {n % 100}", n) for n in range(5000))

    def reducer(key, values):
        if key == "hot":
            probe.wait("end")
            raise ValueError
        yield key, 0
    """
    project.inputs("a", "b")
    project.job(code, {"mapper": "job:mapper", "reducer": "job:reducer", "partitions": 4, **step})
    run = project.run()
    page.goto(run.live_page)

    def expect_the_key():
        expect(page.locator("#skew tr:has(td)").first).to_contain_text("'hot'≥ 8,000≥ 80.0%")
        expect(page.locator("#skew .heavy").last).to_be_visible()
        expect(page.locator(".advice").first).to_contain_text("The key 'hot' has 80% of the values")

    expect_the_key()
    project.allow("end")
    run.fails(1)
    saved(project, page)
    expect_the_key()


@pytest.mark.parametrize("role", ["mapper", "combiner", "partitioner", "reducer"])
def test_the_function_that_is_slow_is_named(project, page, role):
    code = f"""
    import time

    def dawdle(role):
        time.sleep(0.5 * (role == {role!r}))

    def mapper(path, line):
        yield line, dawdle("mapper")

    def combiner(key, values):
        yield key, dawdle("combiner")

    def partitioner(key, partitions):
        return dawdle("partitioner") or 0

    def reducer(key, values):
        yield key, dawdle("reducer")
    """
    project.inputs("a")
    roles = "mapper", "combiner", "partitioner", "reducer"
    project.job(code, {each: f"job:{each}" for each in roles})
    project.run().ends()
    saved(project, page)
    functions = page.locator("#time .legend li").filter(has_text="job:")
    expect(functions.first).to_contain_text(f"{role} job:{role}")


def test_times_add_up_through_a_sample_a_lost_worker_and_a_restart(project, page):
    code = """
    import probe

    def reducer(key, values):
        probe.note("reducing", key)
        probe.wait("end")
        yield key, 0
    """
    project.inputs("a\n", "b\n")
    step = {"reducer": "job:reducer", "partitioner": "range", "partitions": 2}
    project.job(code, step)
    run = project.run()
    wait_for(lambda: project.notes("reducing"))
    project.processes("worker")[0].kill()
    project.processes("coordinator")[0].kill()
    project.allow("end")
    run.ends()
    saved(project, page)
    rows = page.locator("#steps td:first-child")
    expect(rows).to_have_text(["1 · sample", "1 · map", "1 · reduce", "Other"])
    times = list(map(seconds_in, page.locator("#steps [data-label=Time]").all_text_contents()))
    took = seconds_in(page.locator("#summary dd").nth(1).text_content())
    assert all(times) and sum(times) == pytest.approx(took, abs=0.25)
    assert took == pytest.approx(project.report()["timings"]["seconds"], abs=1)
    assert page.locator('#steps [data-label="Tasks/s"]').nth(2).text_content()


def test_a_traceback_that_is_being_read_stays_as_it_is(project, page):
    code = """
    import probe

    def mapper(path, line):
        probe.wait(line)
        if probe.first_time(line + " failed"):
            print("\\n".join(map(str, range(200))))
            raise ValueError(line)
        probe.wait("end")
        yield line, 1
    """
    project.inputs("a", "b")
    project.job(code)
    project.allow("a")
    run = project.run()
    page.goto(run.live_page)
    page.locator("#failures summary").click()
    (printed := page.locator("#failures pre").nth(1)).focus()
    printed.evaluate("pre => { pre.scrollTop = 300; getSelection().selectAllChildren(pre) }")
    project.allow("b")
    expect(page.locator("#failures details")).to_have_count(2)
    expect(printed).to_be_focused()
    assert printed.evaluate("pre => pre.scrollTop") == 300
    assert "199" in page.evaluate("getSelection().toString()")
    project.allow("end")
    run.ends()


def test_a_pipeline_is_drawn_and_fits_a_phone(project, page):
    code = "def mapper(path, line):\n yield line, 1\n yield 'odd', line, 1"
    steps = (
        {"name": "with-a-rather-long-name", "mapper": "job:mapper", "sideOutputs": ["odd"]},
        {"name": "again", "reducer": "sum", "repeat": {"atMost": 3}},
        {"name": "both", "from": ["again", "odd"], "reducer": "sum"},
    )
    project.inputs("a\n")
    project.job(code, *steps, cache="cache", output={"overwrite": True})
    project.run().ends()
    project.run("--set", "steps.both.reducer=max").ends()
    page.set_viewport_size({"width": 390, "height": 800})
    saved(project, page)
    expect(page.locator("#graph li")).to_contain_text(
        [
            "reused",
            re.compile("again.*reused.*round 3 of 3"),
            re.compile("done.*from again, odd.*to out"),
        ]
    )
    assert page.locator("#graph path").get_attribute("d").count("M") == 2 * 4  # with their heads
    expect(page.locator("#steps")).to_contain_text("again · rounds 1 to 3 · map")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    cells = page.locator("#steps td:nth-child(-n + 2):visible").all()
    assert cells and all(cell.bounding_box()["height"] < 25 for cell in cells)


@pytest.mark.parametrize("width", [390, 1280])
def test_a_long_pipeline_is_all_in_view_and_its_arrows_stay_apart(project, page, width):
    steps = [{"name": f"s{at}", "reducer": "identity"} for at in range(10)]
    steps[8]["from"], steps[9]["from"] = ["s7", "s0"], ["s8", "s1"]
    project.inputs("a\n")
    project.job("", *steps)
    project.run().ends()
    page.set_viewport_size({"width": width, "height": 800})
    saved(project, page)
    assert page.locator("#graph .scrolls").evaluate("box => box.scrollWidth === box.clientWidth")
    arrows = page.locator("#graph path").get_attribute("d")
    lanes = re.findall(r"M[\d. ]+L([\d.]+) [\d.]+L\1 [\d.]+L", arrows)
    assert len(set(lanes)) == len(lanes) == 2


def test_attempts_are_within_reach_of_the_keyboard(page, show):
    show(snapshot_of(stories.eventful().scheduler.statuses.view("job")))
    for key in "Tab", "ArrowRight", "ArrowDown", "ArrowRight":
        page.keyboard.press(key)
    expect(page.locator(".tip")).to_have_text("Step 1, map 0, a retry At 1 s; finished in 1 s b")


def test_small_things_are_not_blown_up_or_rounded_away(project, page):
    code = """
    import mrkube

    def mapper(path, line):
        mrkube.count("error", 1e-9)
        yield line, 1
    """
    project.inputs("a\n", "b\n", "a much longer line than those\n")
    project.job(code)
    project.run().ends()
    saved(project, page)
    expect(page.locator("#counters li").first).to_have_text("error3e-9")
    expect(page.locator("#skew .warn")).to_have_count(0)
    expect(page.locator("#steps th")).to_contain_text(["Tasks/s", "Records/s", "Bytes/s"])


def test_a_size_that_rounds_up_takes_the_next_unit(page):
    page.add_script_tag(content=(files("mrkube.page") / "static/text.js").read_text())
    sizes = page.evaluate("[0, 999, 999_499, 999_500, 1_500_000].map(bytes)")
    assert sizes == ["0 B", "999 B", "999 kB", "1 MB", "1.5 MB"]
