import threading
import time

import pytest

from ocimon.core.i18n import listed, using_language
from ocimon.core.threads import SingleFlight, in_parallel


def test_parallel_work_keeps_its_order_and_its_caller_s_language():
    with using_language("ja"):
        assert in_parallel(listed, ["ab", "cd", "ef"]) == ["a、b", "c、d", "e、f"]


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
