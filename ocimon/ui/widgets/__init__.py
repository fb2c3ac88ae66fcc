"""This package holds the components that pages share."""
