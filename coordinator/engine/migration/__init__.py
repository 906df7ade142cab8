"""The door for stores of earlier releases. Each file turns its format into the next one, in memory.

Nothing else in the project knows those formats. The file itself changes only if its job is resumed.
"""
