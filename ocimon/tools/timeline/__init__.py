"""This tool lists what happened and who did it, in order of time."""
