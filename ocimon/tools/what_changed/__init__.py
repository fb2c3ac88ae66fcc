"""This tool finds which instances moved most, and when each began to."""
