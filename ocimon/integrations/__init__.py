"""This package offers ocimon's tools to other programs. Each module needs the optional extra of its name."""

RESULT_BYTES = 16_000
"""One call hands at most this much JSON to somebody else's model."""
