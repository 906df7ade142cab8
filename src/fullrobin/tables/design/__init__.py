"""From typed columns and their roles to a Problem: rows, groups and inputs."""
