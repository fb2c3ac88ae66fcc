"""This package describes what ocimon watches: kinds of resource, their metrics, alarms and mutes."""
