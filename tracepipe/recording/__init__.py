"""Writes a trace for each round of a benchmark. The only package that imports torch."""
