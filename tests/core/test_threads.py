import threading
import time

import pytest

from ocimon.core.i18n import listed, using_language
from ocimon.core.threads import (
    Gate,
    SingleFlight,
    Urgency,
    at_urgency,
    current_urgency,
    in_parallel,
    in_thread,
)


def test_parallel_work_keeps_its_order_and_its_caller_s_language():
    with using_language("ja"):
        assert in_parallel(listed, ["ab", "cd", "ef"]) == ["a、b", "c、d", "e、f"]


def test_a_failure_is_raised_and_drops_the_work_that_has_not_begun():
    begun = []
    with pytest.raises(ZeroDivisionError):
        in_parallel(lambda n: begun.append(n) or 1 / n, range(9), workers=1)
    assert begun == [0]


def enter(gate, urgency, work):
    def passing():
        with gate.entered():
            return work()

    with at_urgency(urgency):
        return in_thread(passing, "test")


def test_a_gate_serves_the_most_urgent_first():
    gate, served = Gate(1, 1, 1), []
    with gate.entered():
        waiting = [enter(gate, urgency, lambda u=urgency: served.append(u)) for urgency in reversed(Urgency)]
        while not all(gate._queues):
            time.sleep(0.01)
    for each in waiting:
        each.result(30)
    assert served == [Urgency.REFRESH, Urgency.QUESTION, Urgency.BACKFILL]


def test_work_that_nobody_waits_for_any_more_becomes_a_backfill():
    stop = threading.Event()
    with at_urgency(Urgency.QUESTION, until=stop):
        assert in_thread(current_urgency, "test").result(30) == Urgency.QUESTION
        later = in_thread(lambda: stop.wait(30) and current_urgency(), "test")
    stop.set()
    assert later.result(30) == Urgency.BACKFILL


def test_work_that_hangs_leaves_room_for_what_is_more_urgent():
    gate, release, inside = Gate(3, 2, 1), threading.Event(), threading.Semaphore(0)
    for urgency in reversed(Urgency):
        for _ in range(5):
            enter(gate, urgency, lambda: inside.release() or release.wait(30))
        assert inside.acquire(timeout=30)
    assert not inside.acquire(timeout=0.05)
    release.set()


def test_callers_who_overlap_share_one_computation():
    flight, together = SingleFlight(), threading.Barrier(4)

    def ask(caller):
        together.wait()
        return flight.run("key", lambda: time.sleep(1) or caller)

    assert len(set(in_parallel(ask, range(4)))) == 1
    assert flight.run("key", lambda: "anew") == "anew"


def test_a_value_can_be_remembered_but_not_an_error():
    flight = SingleFlight(remember=True)
    with pytest.raises(ZeroDivisionError):
        flight.run("key", lambda: 1 / 0)
    assert [flight.run("key", lambda n=n: n) for n in (1, 2)] == [1, 1]
