"""Describes what each round recorded, as immutable observations that later stages compare and never change."""
