"""This module says what each kind of model server supports."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from ocimon.core.i18n import N_

Kind = Literal["openai", "azure", "oci", "compatible"]
Api = Literal["responses", "chat"]


@dataclass(frozen=True, kw_only=True)
class Profile:
    """A Profile describes one server. What its replies teach later goes into a changed copy."""

    title: str = ""
    """This is the provider's name. A server that could be anyone's has none."""
    default_model: str = "gpt-6-luna"
    """This model is asked for unless the settings name another."""
    default_api: Api = "responses"
    """This API is spoken unless the settings name the other."""
    key_remedy: str
    """This sentence says what to check when the server refuses the credentials."""
    takes_openai_headers: bool = False
    """The server may see the organisation, project and custom headers that are set for OpenAI."""

    may_ignore_tools: bool = False
    """The server may accept functions and never show them to the model, which then answers in prose."""
    may_cut_prompt: bool = False
    """The server may silently cut a prompt to fit its context, and only its count of tokens shows that."""
    counts_cached_tokens: bool = True
    """The server's count of a prompt's tokens includes those that it had cached."""
    longest_prompt: int = 0
    """The server has read a prompt of this many tokens."""

    omitted_options: frozenset[str]
    """These options of a request are not sent. One that the server refuses by name joins them."""
    may_store_chats: bool = False
    """The server may keep Chat Completions unless told not to. On Responses every server is told."""
    needs_temperature: bool = False
    """The server samples freely unless it is sent a temperature, so every request carries 0."""
    takes_effort_none: bool = True
    """A reasoning effort of `none` turns thinking off."""
    takes_thinking_back: bool = True
    """On Chat Completions the server accepts a model's thinking back, in the field in which it came."""
    calls_need_effort_none: bool = False
    """On Chat Completions the model takes functions only while it does not reason."""


_OPENAI = Profile(
    title="OpenAI",
    key_remedy=N_("Check OPENAI_API_KEY."),
    omitted_options=frozenset({"max_tokens", "chat_template_kwargs"}),
    may_store_chats=True,
)
PROFILES: Mapping[Kind, Profile] = {
    "openai": replace(_OPENAI, takes_openai_headers=True),
    "azure": replace(
        _OPENAI,
        title="Azure OpenAI",
        key_remedy=N_("Check AZURE_OPENAI_API_KEY, or the role Cognitive Services OpenAI User."),
    ),
    "oci": Profile(
        title="OCI Generative AI",
        default_model="openai.gpt-oss-120b",
        key_remedy=N_("Check OCIMON_GENAI_API_KEY, or the identity's policy for Generative AI."),
        omitted_options=frozenset({"max_completion_tokens", "tool_choice", "chat_template_kwargs"}),
        may_ignore_tools=True,
    ),
    "compatible": Profile(
        default_api="chat",
        key_remedy=N_("Check OPENAI_API_KEY. OpenAI's own is sent only with OCIMON_PROVIDER=openai."),
        may_ignore_tools=True,
        may_cut_prompt=True,
        needs_temperature=True,
        omitted_options=frozenset({"max_completion_tokens", "tool_choice"}),
    ),
}
