"""A Visit says who looks at what, until the whole page reruns. It gets a page its data without blocking."""

import logging
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from functools import partial
from math import inf
from typing import Any, TypeVar

import streamlit as st

from ocimon.core.errors import InputError, OcimonError
from ocimon.core.i18n import Language, _, current_language, sentences, using_language
from ocimon.core.times import MINUTE, STALE_AFTER, Window, clock_time, floor
from ocimon.metrics.layer import MetricsLayer
from ocimon.metrics.snapshot import Snapshot
from ocimon.server.services import Services
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Result
from ocimon.tools.kit.selection import UnknownName
from ocimon.tools.registry import run
from ocimon.tools.view import View
from ocimon.ui import plain
from ocimon.ui.state.background import Background, Loaded
from ocimon.ui.state.last_good import LastGood, recomputed, result_of
from ocimon.ui.state.url import FILTERS, INQUIRY, RANGE, Changes, UrlState, stamp

T = TypeVar("T")

log = logging.getLogger(__name__)

_WAIT_SECONDS = 0.4
"""One run waits this long in all, so that quick work shows no placeholder first."""
_PAGES_WITH_A_PAST = ("overview", "instance", "heat_map", "triage", "investigate", "timeline")
"""The others show the present, whatever range the URL carries."""
_background = Background()


@dataclass
class Visit:
    user: str
    services: Services
    snapshot: Snapshot | None
    """This is the last good snapshot, however old."""
    url: UrlState
    zone: tzinfo
    page: str
    title: str
    language: Language = field(default_factory=current_language)
    """Fragments, callbacks and downloads run without `main`, so each sets this language again."""

    # The page fills these in as it draws.
    instance_id: str | None = None
    period: Window | None = None
    """The page is about this time, whatever the sidebar's range."""
    shown: list[Result] = field(default_factory=list)
    """Share keeps a copy of these, on a page that has no time range to freeze."""
    results: list[Result] = field(default_factory=list)
    """These are all that the page was given. The frame draws their caveats, so no page can forget one."""
    pending: list[Future[Any]] = field(default_factory=list)
    began: float = field(default_factory=time.monotonic)

    def renew(self) -> None:
        """The page is about to be drawn from the newest data, which the chat and the controls then share."""
        self.snapshot, self.began = snapshot_to_show(self.services.layer), time.monotonic()
        self.instance_id, self.period, self.shown, self.results, self.pending = None, None, [], [], []

    @property
    def as_of(self) -> datetime:
        return self.snapshot.as_of if self.snapshot else floor(self.services.layer.clock(), MINUTE)

    @property
    def window(self) -> Window:
        return self.url.window(self.as_of, self.zone)

    @property
    def focus(self) -> Window | None:
        return self.url.focus(self.as_of, self.zone)

    @property
    def live(self) -> bool:
        return self.window.end >= self.as_of

    @property
    def about_now(self) -> bool:
        """The page shows the present, either since its range reaches it or since it has no past."""
        return self.page not in _PAGES_WITH_A_PAST or (self.period or self.window).end >= self.as_of

    @property
    def past_end(self) -> str | None:
        """A tool is given this `end`, so that its Result is as of the end of the page's range."""
        return None if self.live else stamp(self.window.end)

    @property
    def subject_id(self) -> str | None:
        """This resource is "this": the one whose line was clicked, or else the one that the page is about."""
        clicked = self.url["line"]
        return clicked if self.snapshot and clicked in self.snapshot.fleet.resources else self.instance_id

    @property
    def view(self) -> View:
        """The View is what the chat knows of the screen."""
        self.url.check()
        # The model is told the page's name in English.
        page, window = self.page.replace("_", " ").capitalize(), self.period or self.focus or self.window
        mutes, decisions = self.services.store.mutes, self.services.store.decisions.all
        about_now = window.end >= self.as_of or self.page not in _PAGES_WITH_A_PAST
        scope, dragged = self.url.scope, bool(self.focus and not self.period)
        zone, language = self.zone, self.language
        metric = self.url.chart_metric if self.url["line"] else None
        return View(
            zone, language, scope, page, self.subject_id, window, mutes, about_now, dragged, decisions, metric
        )

    def time(self, moment: datetime) -> str:
        return clock_time(moment, self.zone, self.services.layer.clock())

    def read(self, compute: Callable[..., T], *arguments: Hashable) -> Loaded[T]:
        """This loads `compute(context, *arguments)`, where the context has the page's filters and range."""
        key = (compute, arguments, self.zone, self.url.only(*FILTERS, *RANGE))
        return self._of_snapshot(key, None, self._work(compute, arguments))

    def read_once(self, compute: Callable[[Context], T], occasion: Hashable) -> Loaded[T]:
        """This is as `read`, but new data does not repeat it. Only another occasion does."""
        if (snapshot := self.snapshot) is None:
            return Loaded()
        key, work = (compute, occasion, self.zone, self.url.only(*FILTERS, *RANGE)), self._work(compute, ())
        return self.load(key, None, lambda _last: work(snapshot))

    def _work(self, compute: Callable[..., T], arguments: tuple[Hashable, ...]) -> Callable[[Snapshot], T]:
        url, zone = self.url, self.zone
        # A page gives each of its parts a time itself.
        view = View(zone, self.language, url.scope, window=self.window, about_now=True)

        def work(snapshot: Snapshot) -> T:
            context = Context(snapshot.renewed(), replace(view, window=url.window(snapshot.as_of, zone)))
            return compute(context, *arguments)

        return work

    def tool(self, name: str, **arguments: Hashable) -> Loaded[Result]:
        """This loads what the chat's tool returns, within the page's filters unless it names instances."""
        return self._with_team((name, *arguments.items()), partial(run, name, arguments))

    def judge(self, compute: Callable[..., T], *arguments: Hashable) -> Loaded[T]:
        """This is as `read`, but the context is a tool's: it has mutes and decisions, and no range."""

        def work(snapshot: Snapshot, view: View) -> T:
            return compute(Context(snapshot.renewed(), view), *arguments)

        return self._with_team((compute, arguments), work)

    def _with_team(self, key: Hashable, work: Callable[..., T]) -> Loaded[T]:
        """The work is done again whenever the team's mutes or decisions change."""
        mutes, decisions = tuple(self.services.store.mutes()), self.services.store.decisions
        view = View(self.zone, self.language, self.url.scope, mutes=lambda: mutes, decisions=decisions.all)
        version = mutes, decisions.revision
        return self._of_snapshot((key, self.zone, self.url.only(*FILTERS)), version, partial(work, view=view))

    def _of_snapshot(self, key: Hashable, version: Hashable, work: Callable[[Snapshot], T]) -> Loaded[T]:
        if self.snapshot is None:
            return Loaded()
        compute = partial(recomputed, work, self.snapshot)
        kept: Loaded[LastGood[T]] = self.load(key, (version, self.snapshot.version), compute)
        return Loaded(kept.value.value if kept.value else None, kept.error, kept.pending)

    def load(self, key: Hashable, version: Hashable, compute: Callable[[T | None], T]) -> Loaded[T]:
        """`compute` is given the last value under this key, and is called again when the version changes."""
        get = partial(_background.get, (self.language, key), version, reporting_bugs()(compute))
        loaded = get()
        if loaded.pending and loaded.value is None:
            wait([loaded.pending], max(0, self.began + _WAIT_SECONDS - time.monotonic()))
            loaded = get()
        if loaded.pending:
            self.pending.append(loaded.pending)
        return loaded

    @contextmanager
    def unhurried(self) -> Iterator[None]:
        """What is loaded inside is never waited for. The page is drawn again once it is in."""
        began, self.began = self.began, -inf
        try:
            yield
        finally:
            self.began = began

    def forget(self, *keys: Hashable) -> None:
        for key in keys:
            _background.forget((self.language, key))

    def ready(self, loaded: Loaded[T], task: str, height: int = 0) -> T | None:
        """This returns the value, or draws in its place that it is on its way or why it failed."""
        if (result := result_of(loaded.value)) and not isinstance(loaded.error, InputError):
            self.results.append(result)
        if loaded.value is not None and not loaded.error:
            return loaded.value
        if isinstance(loaded.error, UnknownName):
            # The URL names something that does not exist, so no part of the page can be right.
            raise InputError(loaded.error.cause, loaded.error.remedy)
        if isinstance(loaded.error, InputError):
            plain.alert("info", str(loaded.error))
            return None
        if loaded.error and loaded.value is not None:
            kept = _("This could not be refreshed, so it is older.")
            if result:
                kept = _("This could not be refreshed, so it is from {time}.", time=self.time(result.as_of))
            plain.alert("warning", sentences(kept, str(loaded.error)))
        elif loaded.error:
            failed = _("{task} failed.", task=task)
            plain.alert("error", sentences(failed, str(loaded.error), _("It is tried again each minute.")))
        elif self.snapshot or self.pending or not self.services.layer.status().error:
            with st.container(gap="xsmall"):
                st.caption(f":shimmer[{task}…]")
                if height:
                    st.skeleton(height)
        return loaded.value


def snapshot_to_show(layer: MetricsLayer) -> Snapshot | None:
    """After a sleep or a restart, stale data is shown only if reading newer has failed."""
    snapshot = layer.peek()
    waking = snapshot and layer.clock() - snapshot.as_of > STALE_AFTER and not layer.status().error
    return None if waking else snapshot


@contextmanager
def reporting_bugs() -> Iterator[None]:
    """An unexpected error in background work goes to the log, and becomes one that a user may read."""
    try:
        yield
    except OcimonError:
        raise
    except Exception:
        log.exception("A page's data or an answer could not be computed")
        cause = _("Something went wrong in ocimon.")
        raise OcimonError(cause, _("The server's log has the details.")) from None


def current() -> Visit:
    visit: Visit = st.session_state["visit"]
    return visit


def go(changes: Changes, page: str | None = None) -> None:
    url = UrlState(st.query_params.to_dict())
    if page:
        st.switch_page(f"pages/{page}.py", query_params=url.on_page(page, changes))
    st.query_params.from_dict(url.changed(changes))


def open_instance(ocid: str) -> None:
    go({"instance": ocid}, "instance")


def open_investigation(about: Changes) -> None:
    go({**dict.fromkeys(INQUIRY), "link": None, **about}, "investigate")


@contextmanager
def in_callback() -> Iterator[None]:
    """This wraps a callback, which runs before the page: with no language set, and no place for an error."""
    with using_language(current().language):
        try:
            yield
        except OcimonError as error:
            toast(plain.literal(str(error)), icon=":material/error:", duration="long")


def toast(text: str, **options: Any) -> None:
    """A callback's toast waits for `draw_toasts`. Drawn at once, it would replace the page's style."""
    st.session_state.setdefault("toasts", []).append(partial(st.toast, text, **options))


def draw_toasts() -> None:
    for draw in st.session_state.pop("toasts", []):
        draw()
