"""Thousands of alarms are read and matched with instances."""

PARTS = ()
