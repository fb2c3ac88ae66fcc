"""This tool writes the note that one shift leaves for the next."""
