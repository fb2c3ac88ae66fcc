"""Settings come from the environment, then from `.env`. Each part of ocimon declares its own."""

from typing import Self

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from ocimon.errors import OcimonError


class Settings(BaseSettings):
    """A field `x` is read from `OCIMON_X`, unless its `validation_alias` names another variable."""

    model_config = SettingsConfigDict(
        env_prefix="OCIMON_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        str_strip_whitespace=True,
        extra="ignore",
        frozen=True,
    )

    @classmethod
    def variable(cls, field: str) -> str:
        """The environment variable behind a field."""
        if field not in cls.model_fields:
            return field.upper()
        return str(cls.model_fields[field].validation_alias or f"OCIMON_{field}").upper()

    @classmethod
    def load(cls) -> Self:
        try:
            return cls()
        except UnicodeDecodeError:
            raise OcimonError("The .env file is not UTF-8 text.", "Save it as UTF-8.") from None
        except ValidationError as error:
            # The value itself is left out: it may be a key.
            faults = (
                ": ".join([*(cls.variable(str(field)) for field in fault["loc"][:1]), fault["msg"]])
                for fault in error.errors()
            )
            raise OcimonError(
                f"A setting is invalid. {'; '.join(faults)}.", "Correct it in the environment or in .env."
            ) from None
