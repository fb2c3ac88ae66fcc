"""This tool does the first ten minutes of an incident: when it began, and what moved with it."""
