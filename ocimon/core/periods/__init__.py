"""This package reads times as people write them, in English and Japanese.

`tokens` splits a text, `grammar` says what it states, `days` and `instants` place that on the calendar, and
`windows` checks the outcome. `sentences` finds a time inside a question.
"""
