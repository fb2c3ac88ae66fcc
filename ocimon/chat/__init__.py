"""This package turns a question into tool calls and an answer, through a model or the built-in reader."""
