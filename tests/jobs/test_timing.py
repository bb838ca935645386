"""Where a job's time has gone, and the advice that follows from that."""

import re

import pytest

from mrkube.model.advice import timing_of
from mrkube.model.job import Step
from mrkube.model.measures import Clock, HeavyKey, Measures


def test_a_profile_names_the_line(project):
    code = """
    import time

    def mapper(path, line):
        words = line.split()
        time.sleep(0.3)
        yield line, len(words)
    """
    project.inputs("a")
    project.job(code)
    said = project.run("--profile").ends().stderr
    assert (
        said.partition("in your code:\n")[2].splitlines()[0].endswith("job.py:6  time.sleep(0.3)")
    )
    timing = project.report()["steps"][0]["timing"]
    assert sum(timing["slotSeconds"].values()) >= 0.3 and timing["slotSeconds"]["mapper job:mapper"]


SLOW_TO_BUFFER = """
import pyarrow
from mrkube.kernel import Activity, seconds_by_activity
class Table:
    def __arrow_c_stream__(self, schema=None):
        before = seconds_by_activity()[Activity.BUFFERING]
        while seconds_by_activity()[Activity.BUFFERING] < before + 0.1:
            pass
        return pyarrow.table({"key": ["a"], "value": [1]}).__arrow_c_stream__(schema)
def mapper(path, line):
    yield Table()
"""


def test_what_guarding_each_record_costs_is_not_taken_for_reading(project):
    project.inputs("a")
    step = {"mapper": "job:mapper", "reducer": "sum"}
    project.job(SLOW_TO_BUFFER, step, tasks={"maxBadRecords": 1})
    project.run("--sequential").ends()
    assert project.report()["steps"][0]["timing"]["slotSeconds"]["buffering for maxBadRecords"]


def test_an_earlier_run_is_not_passed_off_as_the_profile(project):
    project.inputs("a")
    project.job("import time\ndef mapper(path, line):\n time.sleep(0.2)", cache="cache")
    project.run().ends()
    said = project.run("--profile", "--overwrite").ends().stderr
    assert "took" not in said and "no profile; for one, run it with --set cache=null" in said
    assert "took" in project.run("--profile", "--overwrite", "--set", "cache=null").ends().stderr


BUSY = Measures({"shuffle": 1, "reducer job:r": 1}, busy=4, values=100_000, keys=1000)
HEAVY = Measures(values=10_000, heavy_keys=(HeavyKey("0", 8000),), reduced_keys=100)
IDLE = Clock(9000, 80, 60, peak_slots=4)


@pytest.mark.parametrize(
    ("step", "partitions", "measures", "clock", "said"),
    [
        (Step(reducer="job:r"), 1, BUSY, Clock(), "a combiner would shrink"),
        (Step(reducer="job:r", sort_values=True), 1, BUSY, Clock(), None),
        (Step(reducer="job:r"), 1, HEAVY, IDLE, "80% of the values.*add a combiner$"),
        (Step(reducer="job:r", join=True), 1, HEAVY, IDLE, "80% of the values.*in the mapper$"),
        (Step(reducer="sum"), 1, Measures(spilled=10**9), Clock(), "1,000 MB of buckets did not"),
        (Step(reducer="sum"), 1, Measures(reduced_keys=100), IDLE, "idle for 75%.*from 1 to 16"),
        (Step(reducer="job:r"), 16, Measures(reduced_keys=100), IDLE, "look for a slow key"),
        (Step(reducer="job:r"), 8, Measures(reduced_keys=5), IDLE, "look for a slow key"),
        (Step(reducer="job:r"), 4, Measures(reduced_keys=1), IDLE, "too few keys to keep 4 slots"),
        (Step(reducer="sum"), 1, Measures(reduced_keys=100), Clock(900, 8, 6, 4), None),
    ],
)
def test_advice_is_given_only_where_it_would_help(step, partitions, measures, clock, said):
    advice = timing_of(step, True, partitions, measures, {"reduce": clock}).advice
    assert [bool(re.search(said, sentence)) for sentence in advice] == [True] * bool(said)


@pytest.mark.parametrize(
    ("reads_input", "said"), [(True, "cannot be cut"), (False, "that it reads")]
)
def test_advice_on_idle_maps_suits_what_they_read(reads_input, said):
    [advice] = timing_of(Step(), reads_input, 1, Measures(), {"map": IDLE}).advice
    assert said in advice
