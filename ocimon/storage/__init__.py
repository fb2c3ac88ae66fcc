"""This package stores what users keep: conversations, shared answers, mutes and decisions."""
