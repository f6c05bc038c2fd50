"""Compares reports, to say whether a change of time is real and which kernels caused it."""
