"""This module prices shapes, from Oracle's list prices unless a file gives others."""

import re
import tomllib
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from rapidfuzz.distance import OSA

from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _, sentences
from ocimon.core.settings import Settings
from ocimon.core.text import fold
from ocimon.core.validation import explain

HOURS_A_MONTH = 730
MONTHS_A_YEAR = 12
LIST_CURRENCY = "USD"
_SHAPE_WORDS = ("Standard", "Optimized", "DenseIO", "Flex", "Micro")


class PriceSettings(Settings):
    prices: Path | None = Field(
        None, description="A TOML file of your own currency, rate or prices; see docs/capacity.md."
    )


class Price(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, strict=True)

    ocpu_hour: float = Field(ge=0)
    gb_hour: float = Field(ge=0)
    free_ocpu_hours: float = Field(0, ge=0)
    free_gb_hours: float = Field(0, ge=0)
    """A tenancy gets this many each month, for all its instances of the shape together."""

    def monthly(self, ocpus: float, memory_gb: float) -> float:
        return (ocpus * self.ocpu_hour + memory_gb * self.gb_hour) * HOURS_A_MONTH

    def converted(self, rate: float) -> "Price":
        return self.model_copy(update={"ocpu_hour": self.ocpu_hour * rate, "gb_hour": self.gb_hour * rate})


class Prices(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    currency: str = LIST_CURRENCY
    rate: float | None = Field(None, gt=0, strict=True)
    """One dollar of a list price costs this much in the currency."""
    shapes: dict[str, Price] = {}

    @field_validator("currency")
    @classmethod
    def _code(cls, currency: str) -> str:
        if not re.fullmatch("[a-z]{3}", fold(currency)):
            raise ValueError(_("It must be three letters, such as USD"))
        return fold(currency).upper()

    @field_validator("shapes", mode="before")
    @classmethod
    def _named(cls, shapes: object) -> object:
        if not isinstance(shapes, dict):
            return shapes
        for shape in shapes:
            if fold(shape) in ("currency", "rate"):
                raise ValueError(_("{key} must stand above [shapes]", key=shape))
            if not re.fullmatch(r"(vm|bm)(\.[a-z0-9-]+)+", fold(shape)):
                raise ValueError(_("{shape} is not a shape's name in quotes", shape=shape))
            if re.fullmatch(r"vm\.(standard|optimized)(\d+|\.[a-z]\d+)", fold(shape)):
                raise ValueError(_("{shape} is no shape without .Flex", shape=shape))
            if meant := _misspelt_word(shape):
                raise ValueError(_("{shape} seems to misspell {word}", shape=shape, word=meant))
        folded = {fold(shape): price for shape, price in shapes.items()}
        if len(folded) < len(shapes):
            raise ValueError(_("A shape is listed twice"))
        return folded

    @model_validator(mode="after")
    def _priced(self) -> Self:
        if self.rate and "currency" not in self.model_fields_set:
            raise ValueError(_("A rate needs its currency"))
        if not (self.rate or self.shapes or self.currency == LIST_CURRENCY):
            raise ValueError(_("{currency} needs a rate, or prices under [shapes]", currency=self.currency))
        return self

    def of(self, shape: str) -> Price | None:
        return self.shapes.get(fold(shape))


def _misspelt_word(shape: str) -> str | None:
    """A misspelt shape would quietly keep its list price. Other words pass, as OCI keeps adding shapes."""
    words = re.findall("[a-z]+", fold(shape))
    near = (known for known in _SHAPE_WORDS for word in words if OSA.distance(word, fold(known)) == 1)
    return next(near, None)


LIST_PRICES = Prices(
    shapes={
        "VM.Standard.E4.Flex": Price(ocpu_hour=0.025, gb_hour=0.0015),
        "VM.Standard.E5.Flex": Price(ocpu_hour=0.03, gb_hour=0.002),
        "VM.Standard.E6.Flex": Price(ocpu_hour=0.03, gb_hour=0.002),
        "VM.Standard3.Flex": Price(ocpu_hour=0.04, gb_hour=0.0015),
        "VM.Standard.A1.Flex": Price(
            ocpu_hour=0.01, gb_hour=0.0015, free_ocpu_hours=1500, free_gb_hours=9000
        ),
    }
)


def load_prices(path: Path | None) -> Prices:
    """The file's prices override the list prices, which its rate converts."""
    if path is None:
        return LIST_PRICES
    try:
        own = Prices.model_validate(tomllib.loads(path.expanduser().read_text(encoding="utf-8-sig")))
    except (OSError, ValueError) as error:
        lines = ('currency = "JPY"', "rate = 150", '"VM.Standard.E4.Flex" = { ocpu_hour = 4, gb_hour = 0.2 }')
        raise OcimonError(
            sentences(_("The price file {path} (OCIMON_PRICES) cannot be used.", path=path), _fault(error)),
            _(
                "It must be UTF-8 TOML, with {currency} and {rate}, or [shapes] and lines such as {price}",
                **dict(zip(("currency", "rate", "price"), lines, strict=True)),
            ),
        ) from None
    # No total may mix two currencies.
    rate = own.rate or (1 if own.currency == LIST_CURRENCY else None)
    shapes = {shape: price.converted(rate) for shape, price in LIST_PRICES.shapes.items()} if rate else {}
    for shape, price in own.shapes.items():
        # A free allowance stands unless the file gives another.
        shapes[shape] = LIST_PRICES.shapes.get(shape, price).model_copy(
            update=price.model_dump(exclude_unset=True)
        )
    return own.model_copy(update={"shapes": shapes})


def _fault(error: OSError | ValueError) -> str:
    if isinstance(error, FileNotFoundError):
        return _("No such file exists.")
    if not isinstance(error, ValidationError):
        return _("Reading it failed: {reason}.", reason=str(error))
    fault = error.errors()[0]
    if not fault["loc"]:
        return _("{reason}.", reason=explain(fault))
    return _("{key}: {reason}.", key=".".join(map(str, fault["loc"])), reason=explain(fault))
