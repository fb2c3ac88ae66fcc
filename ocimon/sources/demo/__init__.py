"""A made-up fleet, for trying ocimon with no OCI account."""

from ocimon.sources.demo.source import DemoSource

__all__ = ["DemoSource"]
