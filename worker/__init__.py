"""The worker server: a queue with stealing, and the socket loop around it."""
