"""This module sends requests to the model server, through the OpenAI SDK."""

import asyncio
import json
import re
import time
from dataclasses import replace
from threading import Event
from typing import Any

import httpx2
import openai
from openai.lib import rate_limit_retry_budget

from ocimon.chat.answer import Exchange
from ocimon.chat.model import completions, context, limits, responses
from ocimon.chat.model.messages import (
    CannotCall,
    Json,
    ModelError,
    ModelReply,
    ModelRequest,
    compact,
    failure_of,
    filters_fired,
    mended,
)
from ocimon.chat.model.profiles import Profile
from ocimon.chat.model.providers import Provider
from ocimon.chat.waiting import Stopped, await_unless_stopped
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _, sentences
from ocimon.core.network.event_loops import deadline
from ocimon.core.network.faults import (
    TRANSPORT_ERRORS,
    explain_error,
    explain_reply,
    forbidden,
    remedy_for_silence,
)

_TIMEOUT, _SMALL_MODEL_TIMEOUT = 45, 180
_PLAIN_HEADERS = {"host", "accept", "connection", "content-length", "content-type", "user-agent"}
_ESSENTIAL = {"model", "stream", "store", "messages", "input", "tools", "response_format", "text"}
_REASON_FIELDS = ("error", "message", "detail")
_LONGEST_QUOTE = 300
_LONGEST_RECORD = 20_000
_CREDENTIALS = re.compile(r"(?i)key|token|credential|authenticat|authoriz|permission|principal")
_CANNOT_CALL = re.compile(
    r"(?i)enable-auto-tool-choice|--jinja"
    r"|(not support|unsupported|unknown|unrecognized)\W++(\w++\W++){0,3}(tools?|functions?)\b"
    r"|\b(tools?|functions?)\W++(\w++\W++){0,3}(not supported|unsupported|not enabled)"
)
_OVERFLOW = re.compile(r"(?i)context.(length|size|window)|max(imum)?.model.len|(prompt|input) (is )?too long")
_UNWELCOME = re.compile(r"(?i)unsupported|unknown|unrecognized|unexpected|not (supported|permitted|allowed)")


class ModelClient:
    """A ModelClient talks to one server, from any thread. An option that is refused is not sent again."""

    def __init__(self, provider: Provider, timeout: float | None = None) -> None:
        self.provider = provider
        self._timeout = timeout
        self._api = responses if provider.api == "responses" else completions
        self._profile = provider.profile
        self._key = ""
        try:
            self._route = provider.network().route(provider.url)
            transport = self._route.transport()
        except OcimonError as error:
            raise ModelError(error.cause, error.remedy) from error
        self._client = openai.AsyncOpenAI(
            base_url=provider.url,
            api_key="set-for-each-request",
            max_retries=1,
            timeout=httpx2.Timeout(None, connect=5),
            http_client=httpx2.AsyncClient(
                transport=transport,
                trust_env=False,
                event_hooks={"request": [self._authorise], "response": [limits.bound_body]},
            ),
        )

    def send(self, request: ModelRequest, exchanges: list[Exchange], stop: Event | None = None) -> ModelReply:
        """This returns the model's reply. Whatever is sent is added to `exchanges`, even if none comes."""
        timeout = self._timeout or (_SMALL_MODEL_TIMEOUT if request.small else _TIMEOUT)
        renew = self.provider.renew
        while not (stop and stop.is_set()):
            body, began, reply = self._body(request), time.monotonic(), ModelReply()
            try:
                reply = await_unless_stopped(self._post(body, timeout), stop)
                reply = replace(reply, calls=list(mended(reply.calls)), request_size=request.size)
                self._check(request, reply)
                return reply
            except ModelError as error:
                reply = replace(reply, failure=str(error))
                raise
            except (openai.APIError, *TRANSPORT_ERRORS) as error:
                failure = self._failure(error, request, timeout)
                reply = ModelReply(failure=str(failure))
                if isinstance(error, openai.BadRequestError | openai.UnprocessableEntityError):
                    self._profile = _taught(self._profile, error, body)
                if isinstance(error, openai.AuthenticationError) and renew:
                    renew()
                    renew = None
                elif self._body(request) == body:
                    raise failure from error
            finally:
                exchanges.append(_exchange(body, reply, time.monotonic() - began))
        raise Stopped

    def _check(self, request: ModelRequest, reply: ModelReply) -> None:
        """This raises if nothing in the reply may be used."""
        if reply.failure:
            raise ModelError(reply.failure)
        limits.check_reply(reply)
        self._profile = context.check_prompt(self._profile, request, reply)
        has_no_answer = not (reply.text or reply.calls) or (request.schema and any(reply.thinking.values()))
        if request.small and reply.cut_short and has_no_answer:
            cause = _("The model's thinking used up its {limit} tokens.", limit=request.output_limit)
            raise ModelError(
                cause, _("Turn thinking off on the server, or choose a model that does not think.")
            )

    def _body(self, request: ModelRequest) -> Json:
        profile = self._profile
        body = {"model": self.provider.model, "stream": True, **self._api.body(request, profile)}
        if request.small or profile.needs_temperature:
            body["temperature"] = 0
        if request.must_call:
            body["tool_choice"] = "required"
        return {option: value for option, value in body.items() if option not in profile.omitted_options}

    async def _authorise(self, request: httpx2.Request) -> None:
        """This signs a request, less the headers meant for OpenAI that the SDK adds for any server."""
        for name in list(request.headers):
            is_plain = name in _PLAIN_HEADERS or (name == "authorization" and request.url.userinfo)
            if not is_plain and (not self._profile.takes_openai_headers or name == "authorization"):
                del request.headers[name]
        # OCI would otherwise stream zstd, which the decoder cannot follow.
        request.headers.update({**self.provider.headers, "Accept-Encoding": "gzip, deflate"})
        parts = request.method, str(request.url), dict(request.headers), request.content
        try:
            request.headers.update(await asyncio.to_thread(self.provider.sign, *parts))
        except OcimonError as error:
            raise limits.Fatal(error.cause, error.remedy) from error
        self._key = request.headers.get("authorization", "").removeprefix("Bearer ")

    def _redacted(self, message: str) -> str:
        """This takes any key out of a server's words. A short key is a placeholder, such as "ollama"."""
        safe = message.replace(self._key, "…") if len(self._key) > 8 else message
        return re.sub(r"\bsk-\S+", "…", safe)[:_LONGEST_QUOTE]

    async def _post(self, body: Json, timeout: float) -> ModelReply:
        try:
            async with deadline(timeout):
                with rate_limit_retry_budget(5):
                    stream = await self._client.post(
                        self._api.PATH,
                        body=body,
                        cast_to=object,
                        stream=True,
                        stream_cls=openai.AsyncStream[Any],
                    )
                async with stream:
                    if "text/event-stream" in stream.response.headers.get("content-type", ""):
                        chunks = [chunk async for chunk in stream]
                    else:
                        chunks = [json.loads(await stream.response.aread())]
            for chunk in chunks:
                if reported := _error_in(chunk):
                    raise openai.APIError("", stream.response.request, body=reported)
            return self._api.reply(chunks)  # type: ignore[no-any-return]
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
            # The SDK validates nothing, so this is where a sign-in page or a stray payload shows.
            cause = _("What came from {place} is not a model's reply.", place=self.provider.place)
            raise ModelError(cause, _("Check the base URL, and any proxy in between.")) from error

    def _failure(self, error: Exception, request: ModelRequest, timeout: float) -> ModelError:
        place, key_remedy = self.provider.place, _(self._profile.key_remedy)
        if isinstance(error, openai.APIStatusError):
            fault = explain_reply(error.status_code, error.response.content, self._route)
        else:
            fault = explain_error(error, self._route)
        if fault:
            return ModelError(fault.cause, fault.remedy)
        if isinstance(error, TimeoutError):
            cause = _("No reply came from {place} within {seconds:g} seconds.", place=place, seconds=timeout)
            remedy = _("For a slow model, set OCIMON_CALLS=constrained or OCIMON_MODEL_TIMEOUT.")
            return ModelError(cause, remedy_for_silence(self._route, remedy))
        if isinstance(error, openai.APIConnectionError) or not isinstance(error, openai.APIError):
            cause = _("The model is unreachable: no connection to {place}.", place=place)
            return ModelError(cause, _("Check that it is up."))
        message, status = self._redacted(_message(error)), getattr(error, "status_code", None)
        details = f"{error.code} {error.type} {message}"
        values = {"place": place, "status": status, "reason": message, "model": self.provider.model}
        if error.code == "content_filter":
            return ModelError(_blocked(error))
        if status not in (401, 403, 429) and _OVERFLOW.search(details):
            return context.overflow(request, _("The request does not fit the model's context."))
        if request.tools and _CANNOT_CALL.search(message) and "reasoning_effort" not in message:
            return CannotCall(_("The model cannot call functions: {reason}", **values))
        names_credentials = _CREDENTIALS.search(details)
        if status == 403 and (self._route.is_forwarded or not names_credentials):
            otherwise = key_remedy if names_credentials else _("Check your right to use the model.")
            fault = forbidden(self._route, otherwise)
            return ModelError(fault.cause, fault.remedy)
        if status in (401, 403):
            # The server's own words are left out: they often quote the key.
            return ModelError(
                _("The credentials were refused by {place} (HTTP {status}).", **values), key_remedy
            )
        if "insufficient_quota" in (error.code, error.type):
            cause = _("The model is out of quota on {place}.", **values)
            return ModelError(cause, _("Check the account's billing."))
        if status == 429:
            cause = _("The model's rate limit or quota on {place} is used up.", **values)
            return ModelError(cause, _("Try again later."))
        if status == 404 and self.provider.policy:
            cause = _("A policy is probably missing for {place} (HTTP 404): {reason}", **values)
            otherwise = _("If that is in place, check that this region has {model}.", **values)
            return ModelError(cause, sentences(self.provider.policy(), otherwise))
        if status == 404:
            cause = _("The model {model} was not found on {place}: {reason}", **values)
            return ModelError(cause, _("Check OCIMON_MODEL and the base URL."))
        if status:
            return ModelError(_("The model failed on {place} (HTTP {status}): {reason}", **values))
        return ModelError(_("The model failed on {place}: {reason}", **values))


def _taught(profile: Profile, error: openai.APIError, body: Json) -> Profile:
    """This is the profile as a refusal corrects it. No correction is ever undone, so retries end."""
    complaint = f"{error.param} {_message(error)}"
    if "reasoning_effort" in complaint and "messages" in body and "reasoning_effort" not in body:
        return replace(profile, calls_need_effort_none=True)
    returned = [key for key in completions.THINKING_FIELDS if any(key in m for m in body.get("messages", ()))]
    if _UNWELCOME.search(complaint) and any(re.search(rf"\b{key}\b", complaint) for key in returned):
        return replace(profile, takes_thinking_back=False)
    if error.param in ("input", "messages") or _CANNOT_CALL.search(complaint):
        return profile
    named = {key for key in body.keys() - _ESSENTIAL if re.search(rf"\b{key}(\b|_effort)", complaint)}
    effort = body.get("reasoning_effort") or body.get("reasoning", {}).get("effort")
    if effort == "none" and re.search(r"(?i)reasoning|effort|\bthink|'none'", complaint):
        profile, named = replace(profile, takes_effort_none=False), named - {"reasoning", "reasoning_effort"}
    return replace(profile, omitted_options=profile.omitted_options | named)


def _error_in(chunk: Json) -> Any:
    """The SDK passes on an error that is an event of the Responses API, or the body of an HTTP 200."""
    return chunk if chunk.get("type") == "error" else (chunk.get("response") or chunk).get("error")


def _blocked(error: openai.APIError) -> str:
    """A server that has begun to reply has accepted the question."""
    if not isinstance(error, openai.APIStatusError):
        return failure_of(error.body, filtered=True, refused=False, broken=False)
    if names := filters_fired(error.body):
        return _("The provider's content filter ({names}) blocked the question.", names=names)
    return _("The provider's content filter blocked the question.")


def _message(error: openai.APIError) -> str:
    body = error.body[0] if isinstance(error.body, list) and error.body else error.body
    while isinstance(body, dict) and (inner := next(filter(None, map(body.get, _REASON_FIELDS)), None)):
        body = inner
    return " ".join(str(body).split()) if body else _("no reason was given.")


def _exchange(body: Json, reply: ModelReply, seconds: float) -> Exchange:
    calls = [f"{call.name}({call.given or ''})" for call in reply.calls]
    received = reply.failure or "\n".join(filter(None, [reply.text, *calls]))
    return Exchange(
        sent=compact(body),
        received=received if len(received) <= _LONGEST_RECORD else f"{received[:_LONGEST_RECORD]}…",
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        seconds=seconds,
    )
