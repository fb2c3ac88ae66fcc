"""This module prices flexible shapes, from Oracle's list prices unless a file gives others."""

import re
import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _, sentences
from ocimon.core.settings import Settings
from ocimon.core.text import fold
from ocimon.core.validation import explain

HOURS_A_MONTH = 730


class PriceSettings(Settings):
    prices: Path | None = Field(
        None, description="A TOML file of your own prices for flexible shapes; see docs/capacity.md."
    )


class Price(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    ocpu_hour: float = Field(ge=0, strict=True)
    gb_hour: float = Field(ge=0, strict=True)

    def monthly(self, ocpus: float, memory_gb: float) -> float:
        return (ocpus * self.ocpu_hour + memory_gb * self.gb_hour) * HOURS_A_MONTH


class Prices(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    currency: str = "USD"
    shapes: dict[str, Price]

    @field_validator("currency")
    @classmethod
    def _code(cls, currency: str) -> str:
        if not re.fullmatch("[a-z]{3}", fold(currency)):
            raise ValueError(_("It must be three letters, such as USD"))
        return fold(currency).upper()

    @field_validator("shapes")
    @classmethod
    def _flexible(cls, shapes: dict[str, Price]) -> dict[str, Price]:
        for shape in shapes:
            # Other flexible shapes, such as DenseIO, come only in set sizes.
            if not re.fullmatch(r"vm\.(standard|optimized).*\.flex", fold(shape)):
                raise ValueError(
                    _("{shape} is not a VM.Standard or VM.Optimized flexible shape", shape=shape)
                )
        folded = {fold(shape): price for shape, price in shapes.items()}
        if len(folded) < len(shapes):
            raise ValueError(_("A shape is listed twice"))
        return folded

    def of(self, shape: str) -> Price | None:
        return self.shapes.get(fold(shape))


LIST_PRICES = Prices(
    shapes={
        "VM.Standard.E4.Flex": Price(ocpu_hour=0.025, gb_hour=0.0015),
        "VM.Standard.E5.Flex": Price(ocpu_hour=0.03, gb_hour=0.002),
        "VM.Standard.E6.Flex": Price(ocpu_hour=0.03, gb_hour=0.002),
        "VM.Standard3.Flex": Price(ocpu_hour=0.04, gb_hour=0.0015),
        "VM.Standard.A1.Flex": Price(ocpu_hour=0.01, gb_hour=0.0015),
    }
)


def load_prices(path: Path | None) -> Prices:
    """The file's prices override the list prices, or in another currency replace them all."""
    if path is None:
        return LIST_PRICES
    try:
        own = Prices.model_validate(tomllib.loads(path.expanduser().read_text(encoding="utf-8-sig")))
    except (OSError, ValueError) as error:
        example = '"VM.Standard.E4.Flex" = { ocpu_hour = 0.025, gb_hour = 0.0015 }'
        raise OcimonError(
            sentences(_("The price file {path} (OCIMON_PRICES) cannot be used.", path=path), _fault(error)),
            _("It must be UTF-8 TOML, with [shapes] and then lines such as {example}", example=example),
        ) from None
    # No total may mix two currencies.
    listed = LIST_PRICES.shapes if own.currency == LIST_PRICES.currency else {}
    return Prices(currency=own.currency, shapes=listed | own.shapes)


def _fault(error: OSError | ValueError) -> str:
    if isinstance(error, FileNotFoundError):
        return _("No such file exists.")
    if not isinstance(error, ValidationError):
        return _("Reading it failed: {reason}.", reason=str(error))
    fault = error.errors()[0]
    return _("{key}: {reason}.", key=".".join(map(str, fault["loc"])), reason=explain(fault))
