"""This package measures how well the model, or the built-in reader, answers about a frozen demo fleet."""
