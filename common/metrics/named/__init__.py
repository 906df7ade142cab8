"""A file for each metric that `--metric` can name. To add one, add its file."""
