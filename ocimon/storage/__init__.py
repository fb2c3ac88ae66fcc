"""This package stores what users keep: conversations, shared answers and mutes."""
