"""This tool finds what needs attention."""
