"""This package holds what every other part uses: errors, settings, messages, text and times."""
