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
    ("answer", "may_have_ended"),
    [
        (news(Phase.PENDING), True),
        (news(Phase.RUNNING, step=1), False),
        (news(Phase.SUCCEEDED, step=1), True),
    ],
)
def test_a_job_may_have_ended_until_its_coordinator_has_opened_it(
    monkeypatch, answer, may_have_ended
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
        following.catch_up_on(owner, has_run=True)
        following.follow(owner, "address", None)
        await heard.wait()
        following.close()
        return following.may_have_ended(owner)

    monkeypatch.setattr(progress, "CoordinatorClient", client)
    assert asyncio.run(hear()) == may_have_ended
