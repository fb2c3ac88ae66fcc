"""This package reads a question without a model: its words become terms, and the terms become calls."""
