"""From a question's terms to the calls that use every one of them.

`sentence` matches patterns of terms, `parts` and `scopes` take a question apart with them, `follow_ups` fills
in what the question before it said, and `calls` puts the calls together.
"""
