"""This package holds data alone: the translated messages, and the words that the reader knows."""
