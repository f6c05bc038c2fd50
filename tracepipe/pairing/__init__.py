"""Finds the logs that belong to each benchmark, and what they list for each round, before anything is judged."""
