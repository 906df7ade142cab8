"""The door for stores of earlier releases. Each file turns its format into the next one, in memory.

Elsewhere an old store differs only in ordinary fields, such as `withheld` or `as_drawn`.
The file itself changes only if its job is resumed.
"""
