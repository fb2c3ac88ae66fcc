"""This package is the cache between the source and everything that shows or answers."""
