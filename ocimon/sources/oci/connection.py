"""Every call to OCI goes through here, to be signed, paced, retried, paged and explained if it fails."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cache, partial
from operator import attrgetter
from typing import Any, TypeVar

import oci
import tenacity
from pyrate_limiter import Limiter, Rate

from ocimon.core.i18n import N_, _, sentences
from ocimon.core.network.faults import remedy_for_silence
from ocimon.core.network.route import Misconfigured, NetworkError
from ocimon.core.threads import Gate, in_parallel
from ocimon.core.times import MINUTE, Clock, is_recent, utc_now
from ocimon.sources.oci.credentials import Credentials, SignInFailed, excerpt
from ocimon.sources.oci.policy import LIST_ALARMS, LIST_REGIONS, SUMMARIZE, Operation, policy_remedy
from ocimon.sources.oci.principals import Signer
from ocimon.sources.oci.settings import OciSettings
from ocimon.sources.oci.transport import NoAnswer, Timeouts, Transport
from ocimon.sources.protocol import Denied, Refused, SourceError

Json = dict[str, Any]
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

MAX_SKEW = timedelta(minutes=5)
"""OCI rejects a signature whose date is further off."""
PAUSE = timedelta(seconds=10)
"""An operation that is down is left alone this long, so that queued calls fail at once, not one by one."""
ATTEMPTS = 6
MALFORMED = (LookupError, TypeError, ValueError, AttributeError)
"""Code raises these when it reads JSON of the wrong shape."""
PAGE_SIZE = 1000
WORKERS = 8
"""A host gets this many calls at once, and so as many connections, however many threads ask."""
_THREADS = 16
_TRY_LATER = N_("If it lasts, check the network, any proxy, and https://ocistatus.oraclecloud.com.")
_TRY_LONGER = N_("If it lasts, check the network and any proxy. On a slow link, raise OCIMON_OCI_TIMEOUT.")


class TransientError(SourceError):
    """Trying again may help."""


class Throttled(TransientError):
    """The tenancy is over its rate limit."""


class Unreachable(TransientError):
    """A certificate or a proxy stands in the way, so trying again at once would not help."""


class Unauthenticated(SourceError):
    """OCI does not know who is asking."""


@dataclass(frozen=True)
class Outage:
    """An Outage is the last failure of an operation in a region that has not answered since."""

    error: SourceError
    noticed: datetime
    began: float
    """The call that failed began at this time, by the monotonic clock."""


@cache
def _rate_limiter(budget: str | None, per_second: float) -> Callable[[], None]:
    """This returns a function that waits for a slot. Slots are evenly spaced among all connections."""
    limiter, queue = Limiter(Rate(1, round(1000 / per_second)), buffer_ms=0), Gate(1, 1, 1)

    def wait() -> None:
        with queue.entered():  # Left to itself, the limiter lets a late caller overtake.
            limiter.try_acquire("oci")

    return wait


def attempt_each(work: Callable[[Item], Outcome], items: Iterable[Item]) -> dict[Item, Outcome | SourceError]:
    """The items are worked on in parallel, and one item's failure costs the others nothing."""

    def attempt(item: Item) -> tuple[Item, Outcome | SourceError]:
        try:
            return item, work(item)
        except SourceError as error:
            return item, error

    return dict(in_parallel(attempt, list(items), _THREADS))


@contextmanager
def parsing(reply: str) -> Iterator[None]:
    """JSON of the wrong shape is reported as the service's fault. `reply` names it, marked by `N_`."""
    try:
        yield
    except MALFORMED as error:
        cause = _("OCI's {reply} came in an unknown form ({error:.80}).", reply=_(reply), error=repr(error))
        raise SourceError(cause, _(_TRY_LATER)) from error


class Connection:
    """A Connection makes one identity's calls, in any region and from any thread."""

    def __init__(self, settings: OciSettings, credentials: Credentials, clock: Clock = utc_now) -> None:
        self.settings, self.credentials, self.clock = settings, credentials, clock
        self.tenancy_id, self.home_region = credentials.tenancy_id, credentials.region
        self.top_id = settings.compartment_id or self.tenancy_id
        """This compartment is watched, with all that are below it."""
        self.skew: timedelta | None = None
        """This machine's clock was this far ahead of OCI's at the last reply."""
        self._limiters = {
            op.budget: _rate_limiter(op.budget, settings.rate) for op in (SUMMARIZE, LIST_ALARMS)
        }
        self._hosts: dict[tuple[str, str], Gate] = {}
        self._idle_clients: dict[tuple[str, str], list[Any]] = {}
        self._answered: dict[tuple[str, Operation], float] = {}
        """Each operation last answered in each region at this time, by the monotonic clock."""
        self._outages: dict[tuple[str, Operation], Outage] = {}
        self._transport = Transport(credentials.options.network)

    def items(self, operation: Operation, region: str, /, *arguments: Any, **options: Any) -> Iterator[Json]:
        """This yields the items of every page. Even an empty page is not the last if it names a next one."""
        if operation != LIST_REGIONS:  # It alone takes no limit.
            options["limit"] = PAGE_SIZE
        pages = set()
        while True:
            response = self.call(operation, region, *arguments, **options)
            with parsing(N_("list")):
                yield from response.data["items"] if isinstance(response.data, dict) else response.data
            if not response.next_page:
                return
            if response.next_page in pages:
                raise SourceError(_("OCI sent the same page of a list twice."), _(_TRY_LATER))
            pages.add(response.next_page)
            options["page"] = response.next_page

    def call(self, operation: Operation, region: str, /, *arguments: Any, **options: Any) -> Any:
        """This makes one call, with retries. The SDK's response holds plain JSON, or the bytes of it."""
        host = self._hosts.setdefault((region, operation.service), Gate(WORKERS, WORKERS - 2, WORKERS // 4))
        # A call keeps its place while it backs off, so a host that throttles is asked less.
        with host.entered():
            return self._with_retries(operation, region, arguments, options)

    def _with_retries(
        self, operation: Operation, region: str, arguments: tuple[Any, ...], options: Json
    ) -> Any:
        # One failing operation, such as a list of suppressions, says nothing of its service's others.
        key, began = (region, operation), time.monotonic()
        outages = self._outages.copy()
        if key in outages and is_recent(outages[key].noticed, self.clock(), PAUSE):
            raise TransientError(outages[key].error.cause, outages[key].error.remedy)
        # A lost request is noticed early, by its silence. A slow one gets all the time that is left.
        first_wait, allowed = 0.4 * self.settings.timeout, self.settings.timeout
        answered = self._answered.get(key, 0)
        if any(region == down and outage.began > answered for (down, _op), outage in outages.items()):
            allowed = first_wait
        elif answered:
            # It is up, so it is likelier busy with a large reply, and asking again would add to its load.
            first_wait, allowed = 3 * first_wait, 4 * first_wait
        first_pause = min(allowed, self.settings.timeout) / 80
        retrying = tenacity.Retrying(
            retry=_is_worth_retrying,
            wait=tenacity.wait_exponential_jitter(
                multiplier=first_pause, max=16 * first_pause, jitter=first_pause
            ),
            stop=tenacity.stop_before_delay(allowed * 0.9),
            reraise=True,
        )
        try:
            for attempt in retrying:
                with attempt:
                    left = max(began + allowed - time.monotonic(), allowed / 10)
                    silence = first_wait if attempt.retry_state.attempt_number == 1 else left
                    response = self._send(operation, region, Timeouts(silence, left), arguments, options)
        except TransientError as error:
            if self._answered.get(key, 0) < began:
                self._outages[key] = Outage(error, self.clock(), began)
            raise
        self._answered[key] = time.monotonic()
        self._outages.pop(key, None)
        return response

    def _send(
        self, operation: Operation, region: str, timeouts: Timeouts, arguments: tuple[Any, ...], options: Json
    ) -> Any:
        service = _("OCI's {service} service in {region}", service=operation.service, region=region)
        try:
            signer = self.credentials.signer()
            with self._borrowed_client(operation, region, signer) as client:
                client.base_client.signer = partial(self.credentials.sign, signer)
                client.base_client.timeout = timeouts
                if wait_for_slot := self._limiters.get(operation.budget):
                    wait_for_slot()
                response = attrgetter(operation.method)(client)(*arguments, **options)
        except oci.exceptions.ServiceError as error:
            self._note_time(error.headers)
            if error.status == 401:
                self.credentials.discard(signer)
            raise self._explain(error, operation, service) from None
        except NoAnswer as error:
            cause, remedy = _("{service} could not be reached.", service=service), _(_TRY_LATER)
            if error.timed_out:
                cause = _("{service} did not answer in time.", service=service)
                remedy = remedy_for_silence(error.route, _(_TRY_LONGER))
            raise TransientError(cause, remedy) from None
        except (Misconfigured, SignInFailed) as error:
            raise Unreachable(error.cause, error.remedy) from error
        except NetworkError as error:
            cause = sentences(_("{service} gave no reply.", service=service), error.cause)
            raise TransientError(cause, error.remedy) from error
        except UnicodeDecodeError:
            raise _not_from_oci(service) from None
        except (ValueError, oci.exceptions.RequestException) as error:
            cause = _("No request to {service} could be formed: {why}.", service=service, why=excerpt(error))
            remedy = _("Check the region, and any OCIMON_OCI_ENDPOINT or OCI_CLI_ENDPOINT.")
            raise SourceError(cause, remedy) from error
        if not _is_json(response.data):
            raise _not_from_oci(service)
        self._note_time(response.headers)
        return response

    @contextmanager
    def _borrowed_client(self, operation: Operation, region: str, signer: Signer) -> Iterator[Any]:
        """A client serves one call at a time, as the SDK promises nothing about sharing it."""
        idle = self._idle_clients.setdefault((region, operation.client), [])
        try:
            client = idle.pop()
        except IndexError:
            client = self._client(operation, region, signer)
        try:
            yield client
        finally:
            idle.append(client)

    def _client(self, operation: Operation, region: str, signer: Signer) -> Any:
        url = self.credentials.options.endpoint
        client = attrgetter(operation.client)(oci)(
            {**self.credentials.identifiers, "region": region},
            signer=signer,
            service_endpoint=url and url.format(region=region, service=operation.service),
            skip_deserialization=True,
            retry_strategy=oci.retry.NoneRetryStrategy(),
            # The default breaker is shared by the process: one region's faults would cut off the rest.
            circuit_breaker_strategy=oci.circuit_breaker.NoCircuitBreakerStrategy(),
        )
        self._transport.mount_on(client.base_client.session)
        return client

    def _note_time(self, headers: Any) -> None:
        with suppress(TypeError, ValueError):
            self.skew = utc_now() - parsedate_to_datetime(headers.get("date"))

    def _explain(self, error: Any, operation: Operation, service: str) -> SourceError:
        status = f"{error.status} {error.code or ''}".strip()
        if error.status in (401, 403, 404) and not str(error.code or "")[:1].isalpha():
            return _not_from_oci(service)  # OCI's own refusals always bear a code, which is a word.
        if error.status == 401 and self.skew and abs(self.skew) > MAX_SKEW:
            minutes = abs(self.skew) / MINUTE
            cause = _(
                "OCI rejected the signature: this machine's clock is {minutes:.0f} minutes off.",
                minutes=minutes,
            )
            return Unauthenticated(cause, _("Set the clock, as by NTP."))
        if error.status == 401:
            cause = _("OCI did not accept the credentials ({status}).", status=status)
            return Unauthenticated(cause, self.credentials.remedy)
        if error.status in (403, 404):
            cause = N_("OCI denied the right to {grant}, or the compartment does not exist ({status}).")
            remedy = policy_remedy(operation, self.credentials.method, self.top_id)
            return Denied(_(cause, grant=operation.grant, status=status), remedy)
        known = {"service": service, "status": status}
        if error.status == 429:
            return Throttled(
                _("{service} is getting too many requests from this tenancy ({status}).", **known),
                _("If it lasts, lower OCIMON_OCI_RATE or slow the tenancy's other clients."),
            )
        if error.status >= 500 or error.status == 408:
            return TransientError(_("{service} is failing ({status}).", **known), _(_TRY_LATER))
        kind = Refused if error.status in (400, 413) else SourceError
        return kind(_("{service} rejected a request ({status}): {why}.", **known, why=excerpt(error)))


def _is_worth_retrying(state: tenacity.RetryCallState) -> bool:
    error = state.outcome and state.outcome.exception()
    if isinstance(error, Unauthenticated):
        return state.attempt_number == 1  # The second attempt has a new signer.
    if isinstance(error, TransientError) and not isinstance(error, Unreachable):
        return isinstance(error, Throttled) or state.attempt_number < ATTEMPTS
    return False


def _is_json(data: object) -> bool:
    if isinstance(data, bytes):
        return data[:100].lstrip().startswith((b"[", b"{"))
    return isinstance(data, list | dict)


def _not_from_oci(service: str) -> TransientError:
    return TransientError(
        _(
            "{service} answered with something that is not OCI's, such as a proxy's HTML page.",
            service=service,
        ),
        _("Check HTTPS_PROXY, OCIMON_OCI_ENDPOINT and the network."),
    )
