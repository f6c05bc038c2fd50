"""Finds the launches that are missing from each round, or that should not be there.

`differences.py` raises a suspicion wherever rounds look wrong, and only `decision.py` says whether it is a fault.

A part is a list of launches: either one replay of a graph, or a round's outline, in which each replay is one launch. A
peer is another part that it is compared with. A gap is a launch call that has no device record.
"""
