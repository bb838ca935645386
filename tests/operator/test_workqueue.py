import asyncio
from collections import Counter
from contextlib import suppress

from mrkube_operator.cluster import Conflict
from mrkube_operator.workqueue import WorkQueue


def drain(handle, keys, **options):
    """Runs a queue until it has nothing left to do, and counts the calls for each key."""
    calls = Counter()

    async def main():
        async def counted(key):
            calls[key] += 1
            return await handle(queue, key, calls[key])

        queue = WorkQueue(counted, **options)
        for key in keys:
            queue.add(key)
        async with asyncio.timeout(10):
            while others := asyncio.all_tasks() - {asyncio.current_task()}:
                await asyncio.wait(others)

    asyncio.run(main())
    return calls


def test_additions_during_a_call_give_one_more_call_after_it():
    events = []

    async def handle(queue, key, call):
        events.append(f"start {call}")
        for _ in range(3 if call == 1 else 0):
            queue.add(key)
            await asyncio.sleep(0)
        events.append(f"end {call}")

    drain(handle, "aaa")
    assert events == ["start 1", "end 1", "start 2", "end 2"]


def test_a_key_that_fails_or_hangs_is_retried_and_holds_up_no_other():
    finished = []

    async def handle(queue, key, call):
        if (key, call) == ("bad", 1):
            raise ConnectionError
        if (key, call) == ("bad", 2):
            await asyncio.Event().wait()
        finished.append(key)

    assert drain(handle, ["bad", "good"], concurrency=1, timeout_seconds=0.05)["bad"] == 3
    assert finished == ["good", "bad"]


def test_a_key_comes_back_when_asked_for_and_sooner_when_added():
    async def handle(queue, key, call):
        if call == 2:
            asyncio.get_running_loop().call_later(0.01, queue.add, key)
        return {1: 0, 2: 3600}.get(call)

    assert drain(handle, "a") == {"a": 3}


def test_a_handler_that_outlives_its_time_out_is_noticed():
    stuck = []

    async def handle(queue, key, call):
        stuck.append(queue.is_stuck())
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        await asyncio.sleep(0.11)
        stuck.append(queue.is_stuck())

    drain(handle, "a", timeout_seconds=0.1)
    assert stuck == [False, True]


def test_a_lost_race_is_logged_only_if_it_is_lost_again(caplog):
    async def story():
        conflicts, done = [Conflict("second"), Conflict("first")], asyncio.Event()

        async def handle(key):
            if conflicts:
                raise conflicts.pop()
            done.set()

        WorkQueue(handle).add("job")
        await done.wait()

    asyncio.run(story())
    assert caplog.messages == ["job: Conflict('second'); retrying in 0.2 s"]
