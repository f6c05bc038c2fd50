"""Turns differences and times into a benchmark's rounds, status and findings.

`matching` has already decided what is a fault. This package puts that into words.
"""
