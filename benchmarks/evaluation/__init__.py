"""How well the configured model, or the built-in reader, answers questions about a frozen demo fleet."""
