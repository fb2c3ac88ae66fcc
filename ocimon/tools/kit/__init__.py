"""This package holds what tools are built from: arguments, selection, results, charts and exports."""
