import threading
from concurrent.futures import wait
from types import SimpleNamespace

from ocimon.core.errors import OcimonError
from ocimon.core.times import HOUR
from ocimon.ui.state.background import Background
from ocimon.ui.state.conversation import Conversation


def finished(background, view, version, compute):
    if pending := background.get(view, version, compute).pending:
        wait([pending], 30)
    return background.get(view, version, compute)


def fail(_=None):
    raise OcimonError("OCI is down.")


def test_viewers_share_one_computation_and_a_slow_view_holds_up_no_other():
    background, release, runs = Background(), threading.Event(), []

    def slow(_):
        runs.append(1)
        return release.wait(30)

    assert all(background.get("90d", 1, slow).pending for _ in range(50))
    assert finished(background, "1h", 1, lambda _: "quick").value == "quick"
    release.set()
    assert finished(background, "90d", 1, slow).value
    assert runs == [1]


def test_the_last_value_stays_while_the_next_is_computed_and_when_it_fails():
    background, release = Background(), threading.Event()
    finished(background, "view", 1, lambda _: "old")

    during = background.get("view", 2, lambda _: release.wait(30) and fail())
    assert (during.value, during.error) == ("old", None)
    release.set()
    failed = finished(background, "view", 2, fail)
    assert (failed.value, str(failed.error)) == ("old", "OCI is down.")
    recovered = finished(background, "view", 3, lambda _: "new")
    assert (recovered.value, recovered.error) == ("new", None)


def test_heavy_and_abandoned_views_are_forgotten(clock):
    background = Background(clock, max_weight=25_000)
    for view in "abc":
        finished(background, view, 1, lambda _: SimpleNamespace(rows=range(10_000)))
    assert finished(background, "c", 1, lambda _: "again").value != "again"
    assert finished(background, "a", 1, lambda _: "again").value == "again"
    clock.now += HOUR
    assert finished(background, "c", 1, lambda _: "again").value == "again"


def test_too_much_at_once_is_refused_quickly():
    background, release = Background(max_running=2), threading.Event()
    loads = [background.get(view, 1, lambda _: release.wait(30)) for view in "abc"]
    release.set()
    assert [bool(loaded.error) for loaded in loads] == [False, False, True]


def test_a_bug_in_an_answer_is_logged_and_not_shown(caplog):
    conversation = Conversation("id", [])
    conversation.begin("Why?", lambda _job: {}["secret"])
    conversation.last.result(30)
    shown = "Something went wrong in ocimon. The server's log has the details."
    assert (conversation.failure, conversation.pending) == (("Why?", shown), [])
    assert "KeyError: 'secret'" in caplog.text
