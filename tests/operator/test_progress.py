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
    ("answer", "is_catching_up"),
    [(news(Phase.PENDING), True), (news(Phase.RUNNING, step=1), False)],
)
def test_a_job_may_have_ended_until_its_coordinator_has_opened_it(
    monkeypatch, answer, is_catching_up
):
    async def poll_job(job, seconds, least, most):
        await asyncio.sleep(seconds)
        return answer

    @asynccontextmanager
    async def client(address, credentials):
        yield SimpleNamespace(poll_job=poll_job)

    async def hear():
        owner, heard = blueprint().owner, asyncio.Event()
        following = progress.Progress(lambda key: heard.set())
        following.follow(owner, "address", None)
        await heard.wait()
        following.close()
        return following.is_catching_up_on(owner)

    monkeypatch.setattr(progress, "CoordinatorClient", client)
    assert asyncio.run(hear()) == is_catching_up
