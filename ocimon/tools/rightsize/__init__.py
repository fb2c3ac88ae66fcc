"""This tool finds what can shrink, what is idle and what is too small."""
