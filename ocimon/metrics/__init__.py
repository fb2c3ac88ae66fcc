"""The cached layer between the source and everything that shows or answers."""
