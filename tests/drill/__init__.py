"""Simulated benchmarks whose truth is known."""
