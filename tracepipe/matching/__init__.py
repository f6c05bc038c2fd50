"""Holds each round against three witnesses: its launch calls, the executor's log and the other rounds.

Rounds that did the same share one shape. Each witness in turn mends the shapes: it names gaps, inserts what is
missing and marks what is unexpected. Counts decide; order only names and places a difference.
"""
