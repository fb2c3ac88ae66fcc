"""This package holds what a page remembers: its URL, its visit and its background work."""
