"""One way to call OCI: signed, paced, retried briefly, paged, and failing in words that users can act on."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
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

from ocimon.core.network.faults import remedy_for_silence
from ocimon.core.network.route import Misconfigured, NetworkError
from ocimon.core.times import Clock, is_recent, utc_now
from ocimon.sources.oci.credentials import Credentials, SignInFailed
from ocimon.sources.oci.policy import Operation, policy_line
from ocimon.sources.oci.principals import Signer
from ocimon.sources.oci.settings import OciSettings
from ocimon.sources.oci.transport import NoAnswer, Patience, Transport
from ocimon.sources.protocol import Denied, Refused, SourceError

Json = dict[str, Any]
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

MAX_SKEW = timedelta(minutes=5)
"""OCI rejects a signature whose date is further off."""
PAUSE = timedelta(seconds=10)
"""How long an operation that is down is left alone, so that queued calls fail at once and not one by one."""
ATTEMPTS = 6
_TRY_LATER = "If it lasts, check the network, any proxy, and https://ocistatus.oraclecloud.com."
_TRY_LONGER = "If it lasts, check the network and any proxy. On a slow link, raise OCIMON_OCI_TIMEOUT."


class Unavailable(SourceError):
    """Trying again may help."""


class Throttled(Unavailable):
    pass


class Unreachable(Unavailable):
    """A certificate or a proxy stands in the way, so trying again at once would not help."""


class Unauthenticated(SourceError):
    pass


@dataclass(frozen=True)
class Outage:
    error: SourceError
    noticed: datetime
    began: float
    """When the call that failed began, by the monotonic clock."""


@cache
def budget(per_second: float) -> Callable[[], None]:
    """Waits for a turn. Turns are evenly spaced, and shared by every connection in the process."""
    limiter, queue = Limiter(Rate(1, round(1000 / per_second)), buffer_ms=0), threading.Lock()

    def wait() -> None:
        with queue:  # Left to itself, the limiter lets a late caller overtake.
            limiter.try_acquire("oci")

    return wait


def attempt_each(work: Callable[[Item], Outcome], items: Iterable[Item]) -> dict[Item, Outcome | SourceError]:
    """In parallel, and with one item's failure costing the others nothing."""

    def attempt(item: Item) -> tuple[Item, Outcome | SourceError]:
        try:
            return item, work(item)
        except SourceError as error:
            return item, error

    with ThreadPoolExecutor(8, "oci") as pool:
        return dict(pool.map(attempt, items))


@contextmanager
def parsing(what: str) -> Iterator[None]:
    """JSON of the wrong shape is the service's fault, and is reported like its others."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise SourceError(f"OCI's {what} came in an unknown form ({error!r:.80}).", _TRY_LATER) from error


class Connection:
    def __init__(self, settings: OciSettings, credentials: Credentials, clock: Clock = utc_now) -> None:
        self.settings, self.credentials, self.clock = settings, credentials, clock
        self.skew: timedelta | None = None
        """How far this machine's clock was ahead of OCI's at the last reply."""
        self._wait_for_turn = budget(settings.rate)
        self._thread = threading.local()
        self._answered: dict[tuple[str, Operation], float] = {}
        self._outages: dict[tuple[str, Operation], Outage] = {}
        self._transport = Transport(credentials.options.network)

    def items(self, operation: Operation, region: str, /, *arguments: Any, **options: Any) -> Iterator[Json]:
        """Those of every page. A short or empty page is not the last: only one without a successor is."""
        pages = set()
        while True:
            response = self.call(operation, region, *arguments, **options)
            with parsing("list"):
                yield from response.data["items"] if isinstance(response.data, dict) else response.data
            if not response.next_page:
                return
            if response.next_page in pages:
                raise SourceError("OCI sent the same page of a list twice.", _TRY_LATER)
            pages.add(response.next_page)
            options["page"] = response.next_page

    def call(self, operation: Operation, region: str, /, *arguments: Any, **options: Any) -> Any:
        """The SDK's response, with plain JSON, or its bytes, as the data."""
        # One failing operation, such as a list of suppressions, says nothing of its service's others.
        key, began = (region, operation), time.monotonic()
        outages = self._outages.copy()
        if key in outages and is_recent(outages[key].noticed, self.clock(), PAUSE):
            raise Unavailable(outages[key].error.cause, outages[key].error.remedy)
        # A lost request is noticed early, by its silence. A slow one gets all the time that is left.
        first_wait, patience = 0.4 * self.settings.timeout, self.settings.timeout
        answered = self._answered.get(key, 0)
        if any(region == down and outage.began > answered for (down, _), outage in outages.items()):
            patience = first_wait
        elif answered:
            # It is up, so it is likelier busy with a large reply, and asking again would add to its load.
            first_wait, patience = 3 * first_wait, 4 * first_wait

        def hopeless(state: tenacity.RetryCallState) -> bool:
            error = state.outcome and state.outcome.exception()
            tries = 2 if isinstance(error, Unauthenticated) else ATTEMPTS
            return state.attempt_number >= tries and not isinstance(error, Throttled)

        first_pause = min(patience, self.settings.timeout) / 80
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type((Unavailable, Unauthenticated))
            & tenacity.retry_if_not_exception_type(Unreachable),
            wait=tenacity.wait_exponential_jitter(
                multiplier=first_pause, max=16 * first_pause, jitter=first_pause
            ),
            stop=tenacity.stop_any(hopeless, tenacity.stop_before_delay(patience * 0.9)),  # type: ignore[arg-type]
            reraise=True,
        )
        try:
            for attempt in retrying:
                with attempt:
                    left = max(began + patience - time.monotonic(), patience / 10)
                    silence = first_wait if attempt.retry_state.attempt_number == 1 else left
                    response = self._send(operation, region, Patience(silence, left), arguments, options)
        except Unavailable as error:
            if self._answered.get(key, 0) < began:
                self._outages[key] = Outage(error, self.clock(), began)
            raise
        self._answered[key] = time.monotonic()
        self._outages.pop(key, None)
        return response

    def policy(self, operation: Operation, compartment_id: str | None = None) -> str:
        return policy_line(operation, self.credentials.method, compartment_id or self.settings.compartment_id)

    def _send(
        self, operation: Operation, region: str, patience: Patience, arguments: tuple[Any, ...], options: Json
    ) -> Any:
        service = f"OCI's {operation.service} service in {region}"
        try:
            signer = self.credentials.signer()
            client = self._client(operation, region, signer)
            client.base_client.signer = partial(self.credentials.sign, signer)
            client.base_client.timeout = patience
            self._wait_for_turn()
            response = attrgetter(operation.method)(client)(*arguments, **options)
        except oci.exceptions.ServiceError as error:
            self._note_time(error.headers)
            if error.status == 401:
                self.credentials.discard(signer)
            raise self._explain(error, operation, service) from None
        except NoAnswer as error:
            if error.timed_out:
                remedy = remedy_for_silence(error.route, _TRY_LONGER)
                raise Unavailable(f"{service} did not answer in time.", remedy) from None
            raise Unavailable(f"{service} could not be reached.", _TRY_LATER) from None
        except (Misconfigured, SignInFailed) as error:
            raise Unreachable(error.cause, error.remedy) from error
        except NetworkError as error:
            raise Unavailable(f"{service} gave no reply. {error.cause}", error.remedy) from error
        except UnicodeDecodeError:
            raise _foreign(service) from None
        except (ValueError, oci.exceptions.RequestException) as error:
            raise SourceError(
                f"No request to {service} could be formed: {str(error)[:200].rstrip('.')}.",
                "Check the region, and any OCIMON_OCI_ENDPOINT or OCI_CLI_ENDPOINT.",
            ) from error
        if not _is_json(response.data):
            raise _foreign(service)
        self._note_time(response.headers)
        return response

    def _client(self, operation: Operation, region: str, signer: Signer) -> Any:
        """One for each thread, as the SDK promises nothing about sharing."""
        clients = vars(self._thread)
        if (key := f"{operation.client} {region}") not in clients:
            url = self.credentials.options.endpoint
            clients[key] = attrgetter(operation.client)(oci)(
                {**self.credentials.identifiers, "region": region},
                signer=signer,
                service_endpoint=url and url.format(region=region, service=operation.service),
                skip_deserialization=True,
                retry_strategy=oci.retry.NoneRetryStrategy(),
                # The default breaker is shared by the process: one region's faults would cut off the rest.
                circuit_breaker_strategy=oci.circuit_breaker.NoCircuitBreakerStrategy(),
            )
            self._transport.serve(clients[key].base_client.session)
        return clients[key]

    def _note_time(self, headers: Any) -> None:
        with suppress(TypeError, ValueError):
            self.skew = utc_now() - parsedate_to_datetime(headers.get("date"))

    def _explain(self, error: Any, operation: Operation, service: str) -> SourceError:
        status = f"{error.status} {error.code or ''}".strip()
        if error.status in (401, 403, 404) and not str(error.code or "")[:1].isalpha():
            return _foreign(service)  # OCI's own refusals always bear a code, which is a word.
        if error.status == 401:
            if self.skew and abs(self.skew) > MAX_SKEW:
                cause = f"this machine's clock is {abs(self.skew).total_seconds() / 60:.0f} minutes off"
                return Unauthenticated(f"OCI rejected the signature: {cause}.", "Set the clock, as by NTP.")
            return Unauthenticated(f"OCI did not accept the credentials ({status}).", self.credentials.remedy)
        if error.status in (403, 404):
            return Denied(
                f"OCI denied the right to {operation.grant}, or the compartment does not exist ({status}).",
                f"Add the policy: {self.policy(operation)}",
            )
        if error.status == 429:
            return Throttled(
                f"{service} is getting too many requests from this tenancy ({status}).",
                "If it lasts, lower OCIMON_OCI_RATE or slow the tenancy's other clients.",
            )
        if error.status >= 500 or error.status == 408:
            return Unavailable(f"{service} is failing ({status}).", _TRY_LATER)
        kind = Refused if error.status in (400, 413) else SourceError
        return kind(f"{service} rejected a request ({status}): {str(error.message)[:200].rstrip('.')}.")


def _is_json(data: object) -> bool:
    return (
        data[:100].lstrip()[:1] in (b"[", b"{") if isinstance(data, bytes) else isinstance(data, list | dict)
    )


def _foreign(service: str) -> Unavailable:
    return Unavailable(
        f"{service} answered with something that is not OCI's, such as a proxy's HTML page.",
        "Check HTTPS_PROXY, OCIMON_OCI_ENDPOINT and the network.",
    )
