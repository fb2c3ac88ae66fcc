"""This module answers health probes. They need no sign-in, so nothing here describes the fleet."""

from starlette.requests import Request
from starlette.responses import JSONResponse

from ocimon.core.times import FIVE_MINUTES
from ocimon.server.services import Services, opened_services


async def health(request: Request) -> JSONResponse:
    """`/healthz` is 200 while the server is up; `/healthz/data` only while its data is as it should be."""
    services = opened_services()
    data = _freshness(services) if services else "unavailable"
    failing = request.url.path.endswith("/data") and data in ("stale", "unavailable")
    report = {"status": "up", "data": data, "saving": bool(services and not services.store.problem)}
    return JSONResponse(report, 503 if failing else 200, {"Cache-Control": "no-store"})


def _freshness(services: Services) -> str:
    status = services.layer.status()
    if status.asleep:
        return "asleep"
    if status.as_of is None:
        return "unavailable" if status.error else "loading"
    return "stale" if status.error or services.layer.clock() - status.as_of > FIVE_MINUTES else "fresh"
