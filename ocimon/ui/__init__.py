"""This package draws the dashboard."""
