"""This package holds the parts that belong to one page."""
