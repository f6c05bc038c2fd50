"""Rounds -> observations -> suspicions -> rulings -> differences.

`differences.py` raises a suspicion wherever rounds look wrong, and `decision.py` alone says whether it is a fault.
"""
