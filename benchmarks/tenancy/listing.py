"""Hundreds of compartments are listed and read."""

PARTS = ()
