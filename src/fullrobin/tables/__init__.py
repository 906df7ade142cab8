"""A user's file or arrays, turned into typed columns and then into a Problem."""
