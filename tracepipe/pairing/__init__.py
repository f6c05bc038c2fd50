"""Finds each benchmark's logs, and what they list for each round. This is finished before anything is judged."""
