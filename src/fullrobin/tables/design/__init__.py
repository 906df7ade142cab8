"""What a table means: each decision about its columns, groups and time, with the reason for it."""
