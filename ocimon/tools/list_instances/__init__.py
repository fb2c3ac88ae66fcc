"""This tool lists, counts and adds up the inventory."""
