"""From a question to tool calls to an answer, through a model or the built-in reader."""
