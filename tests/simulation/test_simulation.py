from functools import partial

import pytest

from mrkube.storage.objects import ObjectFolder
from tests.simulation.world import World, explore

# 500 seeds need 30 s of a CPU, which three other tests may be sharing.
pytestmark = pytest.mark.timeout(400)


@pytest.mark.parametrize("first", range(0, 2000, 500))
def test_every_record_counts_once_and_every_job_ends(first):
    reached = explore(range(first, first + 500))
    assert [branch for branch, seeds in reached.items() if not seeds] == []


@pytest.mark.parametrize(
    "seed",
    [92700, 93859, 96306],
    ids=["two tidy up", "backups in an outage", "only a sick worker passes the preflight"],
)
def test_rare_stories_end_well(seed):
    assert World(seed).run()


def test_a_seed_tells_the_same_story_each_time(capsys):
    stories = []
    for _ in range(2):
        World(7, tell=True).run()
        stories.append(capsys.readouterr().out)
    assert "concludes" in stories[0]
    assert stories[0] == stories[1]


def test_it_finds_the_harm_in_deleting_without_a_fence(monkeypatch):
    def delete_plainly(folder, entries, fence):
        for entry in entries:
            bucket = folder._bucket
            bucket.send(f"discard {entry.key}", partial(bucket.objects.delete, [entry.key]))

    monkeypatch.setattr(ObjectFolder, "_delete", delete_plainly)
    with pytest.raises(AssertionError):
        explore(range(2, 2000, 3))
