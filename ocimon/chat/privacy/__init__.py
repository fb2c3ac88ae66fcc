"""This package hides the fleet's names from a model."""
