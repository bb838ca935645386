"""How the operator follows a coordinator."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

from mrkube_operator import progress
from tests.operator.test_children import blueprint
from tests.operator.test_reconcile import at


def test_a_coordinator_that_is_asked_again_gets_the_same_bounds_and_no_wait(monkeypatch):
    answers = iter([at(1), at(8)])

    async def poll_job(job, seconds, least, most):
        assert (least, most) == (1, 3)
        if seconds:
            await asyncio.Event().wait()
        return next(answers)

    @asynccontextmanager
    async def client(address, credentials):
        yield SimpleNamespace(poll_job=poll_job)

    async def hear():
        owner, heard = blueprint().owner, asyncio.Queue()
        following = progress.Progress(heard.put_nowait)
        following.follow(owner, "address", None)
        following.tell_bounds(owner, 1, 3)
        for expected in at(1), at(8):
            assert following.latest(owner) is None
            await heard.get()
            assert following.latest(owner) == expected
            following.ask_again(owner)
        following.close()

    monkeypatch.setattr(progress, "CoordinatorClient", client)
    asyncio.run(hear())
