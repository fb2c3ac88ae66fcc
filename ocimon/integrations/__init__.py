"""ocimon's tools inside other programs. Each module needs the optional extra of its name."""

RESULT_BYTES = 16_000
"""The most JSON that one call hands to somebody else's model."""
