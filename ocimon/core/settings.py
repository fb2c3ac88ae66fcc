"""Settings come from the environment, then from `.env`. Each part of ocimon declares its own."""

import os
import unicodedata
from typing import Any, Self

from pydantic import ValidationError, ValidatorFunctionWrapHandler, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from ocimon.core.env_file import apply_env_file
from ocimon.core.errors import OcimonError
from ocimon.core.setting_names import hides_a_setting, is_misspelt, nearest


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
        """The environment variable behind a field."""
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
            # The value itself is left out: it may be a key.
            faults = (
                ": ".join([*(cls.variable(str(field)) for field in fault["loc"][:1]), fault["msg"]])
                for fault in error.errors()
            )
            raise OcimonError(
                f"A setting is invalid. {'; '.join(faults)}.", "Correct it in the environment or in .env."
            ) from None


def _check_environment() -> None:
    """Unlike `.env`, it may hold unknown OCIMON_ names: Kubernetes adds some for a service of that name."""
    for name, value in os.environ.copy().items():
        if value and is_misspelt(name):
            raise OcimonError(
                f"The environment sets {name}, which is not a setting.",
                f"Correct or remove it. The nearest setting is {nearest(name)}.",
            )
        if hides_a_setting(name, value):
            raise OcimonError(
                f"The value of {name} holds another setting.",
                "Give each NAME=value a line of its own in the file that the environment comes from.",
            )
