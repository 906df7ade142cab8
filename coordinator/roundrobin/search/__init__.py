"""Searches ask for vectors and are told their errors. They do no I/O."""
