"""Sorts the input files into benchmarks, ranks and rounds, and finds the logs and other files beside them."""
