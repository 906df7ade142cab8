"""The round robin: its job, the searches that choose its subsets, and its findings."""
