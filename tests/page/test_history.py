import pytest

from mrkube.model.attempt import Kind
from mrkube.model.history import Departure, Ending, Origin
from mrkube.model.messages import Progress
from mrkube.page.document import render
from mrkube.scheduler import history
from tests.page import stories
from tests.scheduler.story import Story


def spans_of(timeline):
    return [span for lane in timeline.lanes for span in lane.spans]


def test_each_attempt_tells_why_it_began_and_how_it_ended():
    view = stories.eventful().scheduler.statuses.view("job")
    told = {
        lane.worker: [
            f"{span.start}-{span.end} {span.kind.name} {span.index} {span.origin} {span.ending}"
            for span in sorted(lane.spans, key=lambda span: span.start)
        ]
        for lane in view.timeline.lanes
    }
    assert told == {
        "a": [
            "0-1000 MAP 0 first failed",
            "2000-2000 MAP 0 rerun finished",
            "2000-3000 MAP 1 rerun finished",
            "10000-13000 MAP 2 backup finished",
            "13000-14000 REDUCE 0 first running",
        ],
        "b": ["0-1000 MAP 1 first finished", "1000-2000 MAP 0 retry finished"],
        "c": ["0-13000 MAP 2 first stopped", "13000-14000 REDUCE 1 first running"],
    }
    assert view.timeline.departures == [Departure("b", 2000, announced=False)]
    assert [(each.attempt, each.worker) for each in view.timeline.failures] == [
        ("step 1, map 0", "a")
    ]
    [step] = view.steps
    assert (step.map_pace.finished, step.map_pace.failed) == (5, 1)
    assert {phase: clock.ms for phase, clock in step.clocks.items()} == {
        "map": 13000,
        "reduce": 1000,
    }


def test_an_attempt_is_lost_with_its_worker_unless_that_said_goodbye():
    story = Story()
    story.submit()
    story.join("killed", "drained")
    story.beat("drained", leaving=True)
    story.lose("killed")
    story.lose("drained")
    timeline = story.scheduler.statuses.view("job").timeline
    assert [span.ending for span in spans_of(timeline)] == [Ending.LOST, Ending.STOPPED]
    assert [each.announced for each in timeline.departures] == [False, True]


def test_a_view_has_every_step_and_does_not_change_afterwards():
    story = Story()
    story.submit(maps=1, partitions=(1, 2, 0))
    story.join("a")
    story.finish("a", "a")
    view = story.scheduler.statuses.view("job")
    before = repr(view)
    assert [(step.maps, step.reduces) for step in view.steps] == [
        (Progress(1, 0, 1), Progress(1, 0, 1)),
        (Progress(0, 1, 1), Progress(0, 0, 2)),
        (Progress(0, 0, 2), Progress()),
    ]
    story.wait(1)
    story.finish("a", "a")
    assert repr(view) == before


@pytest.mark.parametrize("slots", [1, 200, 2000])
def test_a_long_history_is_bounded_and_accounts_for_every_attempt(slots):
    timeline = stories.long_history(100_000, slots, fail_every=997).timeline(0)
    spans = spans_of(timeline)
    assert len(spans) <= history.MAX_SPANS + 100
    assert sum(span.count for span in spans) + timeline.left_out.get("ordinary", 0) == 100_000
    assert ("ordinary" in timeline.left_out) == (slots > history.MAX_LANES)
    assert all(span.busy == 1000 * span.count for span in spans)
    failed = sorted(span.index for span in spans if span.ending is Ending.FAILED)
    assert failed == list(range(996, 100_000, 997))


def test_of_too_many_failures_the_latest_are_kept_and_the_rest_counted():
    timeline = stories.long_history(1500, slots=1, fail_every=1).timeline(0)
    assert [span.index for span in spans_of(timeline)] == list(range(500, 1500))
    assert timeline.failures[-1].attempt == "step 1, map 1499"
    assert timeline.left_out == {"notable": 500, "failures": 1450}


def test_attempts_that_are_unlike_are_never_merged():
    record = history.History(0)
    for index in range(20_000):
        origin = Origin.RERUN if index % 5000 == 7 else Origin.FIRST
        record.start(("a", 0), stories.attempt(index), origin, index)
        record.end(("a", 0), Ending.FINISHED, index + 1)
    reruns = [span for span in spans_of(record.timeline(0)) if span.origin is Origin.RERUN]
    assert [(span.kind, span.index, span.count) for span in reruns] == [
        (Kind.MAP, index, 1) for index in (7, 5007, 10_007, 15_007)
    ]


def test_the_page_of_100_000_tasks_is_small_and_still_finds_the_largest_part():
    snapshot = stories.huge()
    assert len(render(snapshot)) < 500_000
    sizes = snapshot.steps[0].sizes
    assert (sizes.median, sizes.largest, sizes.largest_part) == (1000, 9000, 54_321)
    assert sizes.columns.index(9000) == 54_321 // sizes.width
