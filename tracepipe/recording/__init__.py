"""Writes a trace for each round of a benchmark. This is the only package that imports torch."""
