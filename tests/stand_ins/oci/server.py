"""The stand-in's HTTP side: signatures, paging, the rate limit, faults and counts."""

import re
import threading
import time
from collections import Counter, deque
from contextlib import ExitStack
from dataclasses import dataclass, field
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl, urlsplit

import orjson

from ocimon.sources.oci.settings import OciSettings
from tests.stand_ins.network import BLOCK_PAGE, trickle
from tests.stand_ins.oci import keys
from tests.stand_ins.oci.services import ROUTES, Call, Services
from tests.stand_ins.oci.tenancy import TENANCY, Rejection, compartment_id

WRAPPED = {"search": "items", "alarm_states": "items", "search_logs": "results", "alarm_history": "entries"}
"""These replies hold their list under a key."""


class GivenSettings(OciSettings):
    @classmethod
    def settings_customise_sources(cls, settings_cls, init_settings, **others):
        return (init_settings,)


def settings_from(variables):
    """From these variables alone, so that this machine's own credentials play no part."""
    return GivenSettings(**variables)


@dataclass
class Fault:
    kind: int | str
    where: dict
    times: float


@dataclass(eq=False)
class OciStandIn(Services):
    rate_limit: int | None = 10
    """Metric queries a second. None lifts the limit, and with it ocimon's own budget."""
    page_size: int = 1000
    ragged_pages: bool = False
    """Put an empty page before each page of items."""
    skew: float = 0
    """Seconds by which OCI's wall clock is ahead of this machine's."""
    latency: float = 0
    """Seconds that each request takes, and each new connection too."""
    connections: int = 0
    port: int = 0
    calls: list = field(default_factory=list)
    faults: list = field(default_factory=list)

    def __enter__(self):
        self._lock, self.closing, self._recent = threading.Lock(), threading.Event(), deque()
        self.hung_up = threading.Event()
        self._stack = ExitStack()
        self.folder = Path(self._stack.enter_context(TemporaryDirectory()))
        (self.folder / "key.pem").write_text(keys.pem())
        (self.folder / "config").write_text(
            f"[DEFAULT]\nuser={keys.USER}\ntenancy={TENANCY}\nfingerprint={keys.FINGERPRINT}\n"
            f"key_file={self.folder / 'key.pem'}\nregion={self.home}\n"
        )
        server = self._stack.enter_context(Server(("127.0.0.1", self.port), Handler))
        server.stand_in, self.port = self, server.server_port
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self._stack.callback(server.shutdown)
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._stack.close()

    @property
    def environment(self):
        """The variables that point ocimon here."""
        return {
            "OCI_CLI_CONFIG_FILE": str(self.folder / "config"),
            "OCIMON_OCI_ENDPOINT": f"http://127.0.0.1:{self.port}/oci/{{region}}/{{service}}",
            **({} if self.rate_limit else {"OCIMON_OCI_RATE": "1000"}),
        }

    def settings(self, **variables):
        return settings_from(self.environment | variables)

    def source(self, **variables):
        """ocimon's OCI source, pointed here and on this clock, with any more variables."""
        from ocimon.sources.oci.source import OciSource  # A stand-in process has no use for the SDK.

        return OciSource(self.settings(**variables), self.clock)

    def fail(self, kind, times=None, compartment=None, **where):
        """Answer with an HTTP status, or another fault, until `recover` or so many `times`.

        The others are "hang", "drop", "trickle" (a body that never ends), "trickle headers", "html" (a
        guest network's page) and "blocked" (a web filter's page, with status 403).
        `where` narrows it to a `region`, a `service` or an `operation` (the names in ROUTES).
        """
        if compartment:
            where["target"] = compartment_id(compartment)
        self.faults.append(Fault(kind, where, times or float("inf")))

    def recover(self):
        self.faults.clear()

    @property
    def queries(self):
        return [call for call in self.calls if call.operation == "summarize"]

    def counts(self):
        """Requests by operation, with the totals `requests`, `throttled`, `points` and `connections`."""
        calls = list(self.calls)
        return Counter(
            [call.operation for call in calls],
            requests=len(calls),
            throttled=sum(call.status == 429 for call in calls),
            points=sum(call.points for call in calls),
            connections=self.connections,
        )

    def connect(self):
        with self._lock:
            self.connections += 1
        time.sleep(self.latency)

    def admit(self, call):
        """Record a call, and return the fault that it meets, if any."""
        with self._lock:
            self.calls.append(call)
            for fault in list(self.faults):
                if fault.times and all(getattr(call, key) == value for key, value in fault.where.items()):
                    fault.times -= 1
                    return fault.kind
            if call.operation == "summarize" and self.rate_limit:
                while self._recent and self._recent[0] <= call.arrived - 1:
                    self._recent.popleft()
                if len(self._recent) >= self.rate_limit:
                    return 429
                self._recent.append(call.arrived)
        return None

    def answer(self, call):
        """The JSON of one page, and the next page's token."""
        items = getattr(self, call.operation)(call)
        if isinstance(items, dict) or call.operation in ("summarize", "list_regions"):
            return items, None
        size = min(int(call.parameters.get("limit", 100)), self.page_size)
        page = int(call.parameters.get("page", 0))
        number, filled = divmod(page, 2) if self.ragged_pages else (page, 1)
        shown = items[number * size : (number + filled) * size]
        shown = [item if isinstance(item, dict) else item.as_json() for item in shown]
        following = str(page + 1) if (number + filled) * size < len(items) else None
        return {WRAPPED[call.operation]: shown} if call.operation in WRAPPED else shown, following


class Server(ThreadingHTTPServer):
    request_queue_size = 128


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.stand_in.connect()
        try:
            super().handle()
        except ConnectionError:  # The client gave up waiting.
            self.server.stand_in.hung_up.set()

    def do_GET(self):
        oci = self.server.stand_in
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        call = self.parse(body)
        fault = oci.admit(call)
        time.sleep(oci.latency)
        if fault in ("hang", "drop") or oci.closing.is_set():
            oci.closing.wait(60 if fault == "hang" else 0)
            self.close_connection = True
        elif fault in ("trickle", "trickle headers"):
            self.close_connection = True
            trickle(self.wfile, "body" if fault == "trickle" else "headers", oci.closing)
        elif fault == "blocked":
            self.send(call, 403, BLOCK_PAGE, "text/html")
        elif fault == "html":
            self.send(call, 200, b"<html><body>Sign in to the guest network</body></html>", "text/html")
        else:
            try:
                if not keys.is_signed(self.command, self.path, self.headers, body, time.time() + oci.skew):
                    raise Rejection(401)
                if fault or not call.operation:
                    raise Rejection(fault or 404)
                reply, following = oci.answer(call)
                self.send(call, 200, orjson.dumps(reply), following=following)
            except Rejection as rejection:
                self.send(call, rejection.status, orjson.dumps(rejection.body))

    do_POST = do_GET

    def parse(self, body):
        url = urlsplit(self.path)
        _, _, region, path = url.path.rstrip("/").split("/", 3)
        parameters = dict(parse_qsl(url.query))
        operation, target = "", parameters.get("compartmentId", "")
        for route, name in ROUTES.items():
            if found := re.fullmatch(route, f"{self.command} {path}"):
                operation, target = name, found[1] if found.groups() else target
        service, content = path.partition("/")[0], orjson.loads(body or b"{}")
        return Call(operation, service, region, target, parameters, content, self.headers, time.monotonic())

    def send(self, call, status, content, kind="application/json", following=None):
        call.status = status
        self.send_response_only(status)
        self.send_header("date", formatdate(time.time() + self.server.stand_in.skew, usegmt=True))
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(content)))
        self.send_header("opc-request-id", "STANDIN")
        if following:
            self.send_header("opc-next-page", following)
        self.end_headers()
        self.wfile.write(content)
