"""Settings come from the environment, then from `.env`. Each part of ocimon declares its own."""

import os
import unicodedata
from collections.abc import Mapping
from typing import Any, Self

from pydantic import ValidationError, ValidatorFunctionWrapHandler, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from ocimon.core.env_file import apply_env_file
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _, sentences
from ocimon.core.setting_names import hides_a_setting, is_misspelt, name_remedy
from ocimon.core.validation import explain


class Settings(BaseSettings):
    """A field `x` is read from `OCIMON_X`, unless its `validation_alias` names another variable."""

    model_config = SettingsConfigDict(
        env_prefix="OCIMON_",
        env_ignore_empty=True,
        str_strip_whitespace=True,
        extra="ignore",
        frozen=True,
    )

    @field_validator("*", mode="wrap")
    @classmethod
    def _in_either_width(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
        """Free text stays as typed. A number, a choice or an address may be typed in full width."""
        try:
            return validate(value)
        except ValidationError:
            if not isinstance(value, str):
                raise
            return validate(unicodedata.normalize("NFKC", value))

    @classmethod
    def variable(cls, field: str) -> str:
        """This is the name of the environment variable behind a field."""
        if field not in cls.model_fields:
            return field.upper()
        return str(cls.model_fields[field].validation_alias or f"OCIMON_{field}").upper()

    @classmethod
    def load(cls) -> Self:
        _check_environment()
        written = apply_env_file()
        values: dict[str, Any] = {
            str(field.validation_alias or name): written[cls.variable(name)]
            for name, field in cls.model_fields.items()
            if cls.variable(name) in written
        }
        try:
            return cls(**values)
        except ValidationError as error:
            cause = sentences(_("A setting is invalid."), *map(cls._explain, error.errors()))
            raise OcimonError(cause, _("Correct it in the environment or in .env.")) from None

    @classmethod
    def _explain(cls, fault: Mapping[str, Any]) -> str:
        """The value itself is left out, as it may be a key."""
        if not fault["loc"]:
            return _("{reason}.", reason=explain(fault))
        return _("{name}: {reason}.", name=cls.variable(str(fault["loc"][0])), reason=explain(fault))


def _check_environment() -> None:
    """This refuses a misspelt or hidden setting in the environment.

    Unlike in `.env`, unknown OCIMON_ names pass: Kubernetes adds some for a service of that name.
    """
    for name, value in os.environ.copy().items():
        if value and is_misspelt(name):
            raise OcimonError(
                _("The environment sets {name}, which is not a setting.", name=name), name_remedy(name)
            )
        if hides_a_setting(name, value):
            raise OcimonError(
                _("The value of {name} holds another setting.", name=name),
                _("Give each NAME=value a line of its own in the file that the environment comes from."),
            )
