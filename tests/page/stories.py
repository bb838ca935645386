"""Jobs to look at, with no processes behind them."""

from msgspec.structs import replace

from mrkube.model import Reason
from mrkube.model.attempt import Attempt, Failure, Kind, Part
from mrkube.model.history import Ending, Origin, StepView
from mrkube.model.job import Step
from mrkube.model.messages import Progress
from mrkube.page.snapshot import snapshot_of
from mrkube.scheduler.history import History
from tests.scheduler.story import Story

OOPS = Failure(Reason.USER_ERROR, "oops")


def attempt(index):
    return Attempt(str(index), "job", "stage", "step1", "step1", Kind.MAP, index)


def eventful():
    """A retry, a lost worker, a map run again and a backup. Two reduces are running."""
    story = Story()
    story.submit(maps=3, partitions=(2,))
    story.join("a", "b", "c")
    story.wait(1)
    story.fail("a", OOPS)
    story.finish("b")
    story.wait(1)
    story.finish("b")
    story.lose("b")
    story.finish("a")
    story.wait(1)
    story.finish("a")
    story.wait(10)
    story.finish("a")
    story.assignments.pop("c")
    story.turns["c"] += 1
    story.ask("c")
    story.wait(1)
    return story


def long_history(tasks, slots, fail_every):
    """Each attempt takes a second."""
    history = History(0)
    for index in range(tasks):
        second, slot = divmod(index, slots)
        seat, failed = (f"worker-{slot // 4}", slot % 4), index % fail_every == fail_every - 1
        history.start(seat, attempt(index), Origin.FIRST, second)
        history.end(seat, Ending.FAILED if failed else Ending.FINISHED, second + 1)
        if failed:
            history.note_failure(seat[0], attempt(index), OOPS, second + 1)
    return history


def huge(tasks=100_000, slots=200):
    story = Story()
    story.submit(partitions=(0,))
    parts = {index: Part("", 9000 if index == 54_321 else 1000, "", 100) for index in range(tasks)}
    steps = [StepView(Step(), Progress(tasks, 0, tasks), Progress(), parts=parts)]
    timeline = long_history(tasks, slots, fail_every=997).timeline(tasks / slots)
    view = story.scheduler.statuses.view("job")
    return snapshot_of(replace(view, now=1000 * tasks // slots, steps=steps, timeline=timeline))
