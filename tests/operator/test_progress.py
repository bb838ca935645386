"""What the operator makes of a coordinator's first answers."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from mrkube.model.messages import Phase
from mrkube_operator import progress
from tests.operator.test_children import blueprint
from tests.operator.test_statuses import news


@pytest.mark.parametrize(
    ("answer", "is_at_work"),
    [
        (news(Phase.PENDING), False),
        (news(Phase.RUNNING, step=1), True),
        (news(Phase.SUCCEEDED, step=1), False),
    ],
)
def test_a_job_is_at_work_while_its_coordinator_answers_from_a_step(
    monkeypatch, answer, is_at_work
):
    async def hear():
        owner, heard, cut, broken = blueprint().owner, *(asyncio.Event() for _ in range(3))

        async def poll_job(job, seconds, least, most):
            if not seconds:
                return answer
            await cut.wait()
            broken.set()
            raise ConnectionError

        @asynccontextmanager
        async def client(address, credentials):
            yield SimpleNamespace(poll_job=poll_job)

        monkeypatch.setattr(progress, "CoordinatorClient", client)
        following = progress.Progress(lambda key: heard.set())
        following.follow(owner, "address", None)
        await heard.wait()
        assert following.is_at_work(owner) == is_at_work
        if not answer.done:
            cut.set()
            await broken.wait()
            assert not following.is_at_work(owner)
        following.close()

    asyncio.run(hear())
