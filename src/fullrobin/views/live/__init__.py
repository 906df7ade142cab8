"""Progress while a job runs: a live view on a terminal, and plain lines anywhere else."""
