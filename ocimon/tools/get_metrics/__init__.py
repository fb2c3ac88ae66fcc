"""This tool gives one value for each instance, filtered, ordered and charted."""
