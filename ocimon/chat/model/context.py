"""This module notices a prompt that does not fit the model's context.

Ollama cuts such a prompt and answers anyway. The only sign is a count of tokens too low for what was sent,
which a server that leaves cached tokens out of its count also gives.
"""

from dataclasses import replace

from ocimon.chat.model.messages import CannotCall, ModelError, ModelReply, ModelRequest, Step
from ocimon.chat.model.profiles import Profile
from ocimon.core.i18n import _

_USUAL_BYTES_A_TOKEN, _MOST_BYTES_A_TOKEN = 5, 8
_SMALLEST_CONTEXT = 500
_TELLING_GROWTH_BYTES = 1000
_CUT_LENGTHS = frozenset(2**power + extra for power in range(9, 16) for extra in range(-1, 4))
"""A prompt is cut to the size of the context or to half of it, give or take a few tokens that are kept."""
_STILL_FILLED = 0.75
"""A prompt that has lost whole messages is still at least this share of the longest one that fitted."""


def overflow(request: ModelRequest, cause: str) -> ModelError:
    """A request that does not fit with the definitions of functions may fit without them."""
    remedy = _("Raise the context length on the server. On Ollama, set OLLAMA_CONTEXT_LENGTH=16384 or more.")
    return (CannotCall if request.tools else ModelError)(cause, remedy)


def check_prompt(profile: Profile, request: ModelRequest, reply: ModelReply) -> Profile:
    """This raises if the prompt was cut. Otherwise it returns the profile with what the count teaches."""
    counted = reply.input_tokens
    if not (profile.may_cut_prompt and counted):
        return profile
    is_low = _is_low(request, reply)
    if is_low and counted < max(_SMALLEST_CONTEXT, _STILL_FILLED * profile.longest_prompt):
        profile = replace(profile, counts_cached_tokens=False)
    is_short = request.size > _USUAL_BYTES_A_TOKEN * max(counted, reply.cached_tokens)
    if (is_short and counted in _CUT_LENGTHS) or (is_low and profile.counts_cached_tokens):
        cause = _(
            "The model's context seems too small: only {tokens:,} tokens of the request were read.",
            tokens=counted,
        )
        raise overflow(request, cause)
    return replace(profile, longest_prompt=max(profile.longest_prompt, counted))


def _read(reply: ModelReply) -> int:
    """This is the most that the server can have read, whether or not its count includes the cache."""
    return reply.input_tokens + reply.cached_tokens


def _is_low(request: ModelRequest, reply: ModelReply) -> bool:
    """A count is low if it is too small for the request, or has not kept up with it since the last step."""
    if request.size > _MOST_BYTES_A_TOKEN * _read(reply):
        return True
    steps = [entry.reply for entry in request.transcript if isinstance(entry, Step)]
    if not (steps and request.tools and steps[-1].request_size):
        return False
    added_bytes, added_tokens = request.size - steps[-1].request_size, _read(reply) - steps[-1].input_tokens
    # A count that never changes is a placeholder.
    return added_tokens != 0 and added_bytes > max(_TELLING_GROWTH_BYTES, _MOST_BYTES_A_TOKEN * added_tokens)
