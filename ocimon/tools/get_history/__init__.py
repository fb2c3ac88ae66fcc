"""This tool gives a metric over time."""
