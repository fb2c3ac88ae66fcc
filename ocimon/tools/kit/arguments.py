"""These are the arguments that tools share. A tool's argument model is its only definition."""

import unicodedata
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from ocimon.catalog.fleet import INSTANCE
from ocimon.catalog.kinds import METRICS_BY_KEY
from ocimon.core.i18n import _
from ocimon.core.input_limits import MAX_TEXT, check_argument
from ocimon.core.text import fold

_UNITS = {key: metrics[0].unit for key, metrics in METRICS_BY_KEY.items()}
METRIC_UNITS = " ".join(
    f"{', '.join(key for key in _UNITS if _UNITS[key] == unit)}: {unit or 'a plain number'}."
    for unit in dict.fromkeys(_UNITS.values())
)
"""A model is told this of `metric_type`."""


def _without_percent_sign(given: Any) -> Any:
    if isinstance(given, bool):
        raise ValueError(_("must be a number"))
    return given.removesuffix("%") if isinstance(given, str) else given


PERCENT_SIGN = BeforeValidator(_without_percent_sign)
"""This lets a number be typed as `80%`."""
Threshold = Annotated[float, PERCENT_SIGN]


def _is_literal(annotation: Any) -> bool:
    """An optional Literal counts too."""
    return any(get_origin(part) is Literal for part in (annotation, *get_args(annotation)))


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    @cache
    def choices(cls) -> set[str]:
        """These arguments take one of a few fixed words."""
        fields = cls.model_fields
        return {"within", *(name for name in fields if _is_literal(fields[name].annotation))}

    @model_validator(mode="before")
    @classmethod
    def _normalized(cls, given: Any) -> Any:
        """Null and empty mean "use the default"; case, width and one name for a list are forgiven."""
        if not isinstance(given, dict):
            return given
        cleaned = {}
        for key, value in given.items():
            if isinstance(value, str) and len(value) <= MAX_TEXT:
                value = fold(value) if key in cls.choices() else unicodedata.normalize("NFKC", value).strip()
            if value not in (None, "", []):
                needs_list = key in ("instances", "exclude") and isinstance(value, str)
                cleaned[key] = [value] if needs_list else value
        return cleaned

    @field_validator("*")
    @classmethod
    def _within_limits(cls, value: Any) -> Any:
        check_argument(value)
        return list(dict.fromkeys(value)) if isinstance(value, list) else value


class Scope(Arguments):
    """A Scope chooses instances. All the conditions that it gives must hold."""

    instances: list[str] | None = Field(None, description="Names, globs (web-*), OCIDs, IPs or host names.")
    exclude: list[str] | None = Field(None, description="Instances, compartments, regions or key=value tags.")
    compartment: str | None = Field(None, description="Name or path; includes children.")
    region: str | None = Field(None, description="Such as tokyo.")
    tag: str | None = Field(None, description="key=value, or a key.")
    pool: str | None = Field(None, description="Instance pool.")
    cluster: str | None = Field(None, description="OKE cluster.")
    node_pool: str | None = Field(None, description="OKE node pool.")
    shape: str | None = Field(None, description="Such as E4 or *GPU*.")
    availability_domain: str | None = Field(None, description="Such as AD-1.")
    fault_domain: str | None = Field(None, description="Such as FAULT-DOMAIN-2.")
    image: str | None = Field(None, description="Image OCID.")
    within: str | None = Field(
        None,
        description="'previous': only the last result's instances. 'fleet': ignore the page's filters.",
    )

    @property
    def kinds(self) -> tuple[str, ...]:
        """Only resources of these kinds can be chosen."""
        return (INSTANCE,)

    @property
    def needs_sizes(self) -> bool:
        """Such a query waits for the full listing of a large tenancy. Others can do with its outline."""
        return True


class ScopeAt(Scope):
    end: str | None = Field(None, description="Such as 'yesterday 15:00' or 'now'. Default: the page's.")


class PlainScope(ScopeAt):
    """A PlainScope is for reading metrics as they are."""

    @property
    def needs_sizes(self) -> bool:
        return False


class Period(Arguments):
    """A Period chooses a window of time, which code resolves in the asker's time zone."""

    window: str | None = Field(
        None, description="30m, 24h, 7d, or the asker's words: 'since 9', '2 to 3 last night'."
    )
    start: str | None = Field(None, description="ISO 8601 or '09:00', instead of window.")
    end: str | None = Field(None, description="ISO 8601, 'yesterday 15:00' or 'now'.")

    @property
    def is_given(self) -> bool:
        return bool(self.window or self.start or self.end)
