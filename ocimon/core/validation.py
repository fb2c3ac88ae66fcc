"""This module words pydantic's validation errors, which pydantic has only in English."""

import re
from collections.abc import Mapping
from typing import Any

from ocimon.core.i18n import N_, _, one_of, translate

_REASONS = {
    "missing missing_argument": N_("Field required"),
    "extra_forbidden unexpected_keyword_argument": N_("Extra inputs are not permitted"),
    "string_type string_unicode": N_("Input should be a valid string"),
    "string_pattern_mismatch": N_("String should match pattern '{pattern}'"),
    "int_type int_parsing int_parsing_size int_from_float": N_("Input should be a valid integer"),
    "float_type float_parsing": N_("Input should be a valid number"),
    "finite_number": N_("Input should be a finite number"),
    "bool_type bool_parsing": N_("Input should be true or false"),
    "list_type tuple_type": N_("Input should be a valid list"),
    "dict_type model_type": N_("Input should be a table of names and values"),
    "literal_error enum": N_("Input should be {expected}"),
    "greater_than": N_("Input should be greater than {gt}"),
    "greater_than_equal": N_("Input should be greater than or equal to {ge}"),
    "less_than": N_("Input should be less than {lt}"),
    "less_than_equal": N_("Input should be less than or equal to {le}"),
    "url_parsing url_scheme url_too_long": N_(
        "Input should be a valid URL that begins with http:// or https://"
    ),
    "ip_any_network": N_("Input should be an IP address or a network, such as 10.0.0.0/8"),
}
"""Each key lists the types of error that share a message."""


def explain(fault: Mapping[str, Any]) -> str:
    """This words one of `ValidationError.errors()`, without the field's name, its value or a full stop.

    A validator of ocimon's own raises `ValueError(_("..."))`, and that message is returned.
    """
    # Pydantic holds the limits of a float as floats, but 100 reads better than 100.0.
    values = {k: f"{v:.15g}" if isinstance(v, float) else v for k, v in fault.get("ctx", {}).items()}
    match values.get("error"):
        case ValueError(args=[str(reason)]):
            return translate(reason)
    if "expected" in values:
        values["expected"] = one_of(re.split(", | or ", values["expected"]))
    known = (_(reason, **values) for types, reason in _REASONS.items() if fault["type"] in types.split())
    return next(known, str(fault["msg"]))
