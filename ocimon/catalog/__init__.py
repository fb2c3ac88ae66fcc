"""This package describes what ocimon watches: metrics, instances, alarms and mutes."""
