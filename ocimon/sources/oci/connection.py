"""One way to call OCI: signed, paced, retried briefly, paged, and failing in words that users can act on."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

import oci
import tenacity
from pyrate_limiter import Limiter, Rate

from ocimon.sources.oci.credentials import SIGNER_ERRORS, Credentials, Signer
from ocimon.sources.oci.policy import Operation, policy_line
from ocimon.sources.oci.settings import OciSettings
from ocimon.sources.protocol import Denied, Refused, SourceError
from ocimon.times import Clock, utc_now

Json = dict[str, Any]
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

MAX_SKEW = timedelta(minutes=5)
"""OCI rejects a signature whose date is further off."""
PAUSE = timedelta(seconds=10)
"""How long a service that is down is left alone, so that queued calls fail at once and not one by one."""
ATTEMPTS = 6
_TRY_LATER = "If it lasts, check the network, any proxy, and https://ocistatus.oraclecloud.com."


class Unavailable(SourceError):
    """Trying again may help."""


class Throttled(Unavailable):
    pass


class Unauthenticated(SourceError):
    pass


@dataclass(frozen=True)
class Outage:
    error: SourceError
    noticed: datetime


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
        self._answered: dict[tuple[str, str], float] = {}
        self._outages: dict[tuple[str, str], Outage] = {}
        self._trusted = settings.cert_bundle and Path(settings.cert_bundle).expanduser()
        if self._trusted and not self._trusted.is_file():
            raise SourceError(f"There is no file at {self._trusted}.", "Correct OCI_CLI_CERT_BUNDLE.")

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
        service, began = (region, operation.service), time.monotonic()
        outages = self._outages.copy()
        if service in outages and self.clock() - outages[service].noticed < PAUSE:
            raise Unavailable(outages[service].error.cause, outages[service].error.remedy)
        # A lost request is noticed early; a slow one then gets all the time that is left.
        first_wait, patience = 0.4 * self.settings.timeout, self.settings.timeout
        if any(region == down for down, _ in outages):
            patience = first_wait
        elif service in self._answered:
            # It is up, so it is likelier busy with a large reply, and asking again would add to its load.
            first_wait, patience = 3 * first_wait, 4 * first_wait

        def hopeless(state: tenacity.RetryCallState) -> bool:
            error = state.outcome and state.outcome.exception()
            tries = 2 if isinstance(error, Unauthenticated) else ATTEMPTS
            return state.attempt_number >= tries and not isinstance(error, Throttled)

        first_pause = min(patience, self.settings.timeout) / 80
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type((Unavailable, Unauthenticated)),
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
                    timeout = first_wait if attempt.retry_state.attempt_number == 1 else left
                    response = self._send(operation, region, timeout, arguments, options)
        except Unavailable as error:
            if self._answered.get(service, 0) < began:
                self._outages[service] = Outage(error, self.clock())
            raise
        self._answered[service] = time.monotonic()
        self._outages.pop(service, None)
        return response

    def policy(self, operation: Operation, compartment_id: str | None = None) -> str:
        return policy_line(operation, self.credentials.method, compartment_id or self.settings.compartment_id)

    def _send(
        self, operation: Operation, region: str, timeout: float, arguments: tuple[Any, ...], options: Json
    ) -> Any:
        signer = self.credentials.signer()
        client = self._client(operation, region, signer)
        client.base_client.signer, client.base_client.timeout = signer, timeout
        service = f"OCI's {operation.service} service in {region}"
        self._wait_for_turn()
        try:
            response = attrgetter(operation.method)(client)(*arguments, **options)
        except oci.exceptions.ServiceError as error:
            self._note_time(error.headers)
            if error.status == 401:
                self.credentials.discard(signer)
            raise self._explain(error, operation, service) from None
        except (oci.exceptions.RequestException, oci.exceptions.ConnectTimeout) as error:
            raise Unavailable(f"{service} {_trouble(error)}.", _TRY_LATER) from None
        except UnicodeDecodeError:
            response = None
        except SIGNER_ERRORS as error:
            self.credentials.discard(signer)
            raise self.credentials.failure(error) from error
        if response is None or not _is_json(response.data):
            raise Unavailable(
                f"{service} answered with something other than JSON, such as a proxy's HTML page.",
                "Check HTTPS_PROXY, OCIMON_OCI_ENDPOINT and the network.",
            )
        self._note_time(response.headers)
        return response

    def _client(self, operation: Operation, region: str, signer: Signer) -> Any:
        """One for each thread, as the SDK promises nothing about sharing."""
        clients = vars(self._thread)
        if (key := f"{operation.client} {region}") not in clients:
            url = self.settings.endpoint or self.settings.cli_endpoint
            clients[key] = attrgetter(operation.client)(oci)(
                {**self.credentials.identifiers, "region": region},
                signer=signer,
                service_endpoint=url and url.format(region=region, service=operation.service),
                skip_deserialization=True,
                retry_strategy=oci.retry.NoneRetryStrategy(),
                # The default breaker is shared by the process: one region's faults would cut off the rest.
                circuit_breaker_strategy=oci.circuit_breaker.NoCircuitBreakerStrategy(),
            )
            if self._trusted:
                clients[key].base_client.session.verify = str(self._trusted)
        return clients[key]

    def _note_time(self, headers: Any) -> None:
        with suppress(TypeError, ValueError):
            self.skew = utc_now() - parsedate_to_datetime(headers.get("date"))

    def _explain(self, error: Any, operation: Operation, service: str) -> SourceError:
        status = f"{error.status} {error.code or ''}".strip()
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


def _trouble(error: Exception) -> str:
    text = str(error).lower()
    if "certificate" in text:
        return "showed a certificate that is not trusted (see OCI_CLI_CERT_BUNDLE)"
    return "did not answer in time" if "timed out" in text else "could not be reached"
