"""A design carried out: the Problem that learners get, with its rivals and its leaks."""
